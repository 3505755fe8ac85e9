"""`coopcut measure`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from coopcut._shared.wording import counted
from coopcut.cli import options
from coopcut.cli.terminal import progress_bar, say

MAX_LINES_SHOWN = 10


@options.with_measuring
@options.with_reading(*options.READING_FLAGS)
def command(
    masks: Annotated[Path, typer.Argument(help="A mask from any tool, or a folder of them.")],
    reading: dict[str, Any],
    measuring: dict[str, Any],
    out: Annotated[Path, typer.Option(help="The table to write.")] = Path("objects.csv"),
    images: Annotated[
        Path | None, typer.Option(help="Their images, for intensities and the pixel size.")
    ] = None,
    branches: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each branch too.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each image too.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write plots by subfolder, and the methods, too."),
    ] = None,
    export: options.Export = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace tables and exports that already exist.")
    ] = False,
) -> None:
    """Measure each object in some masks: size, shape, intensity and skeleton."""
    from coopcut.runs.measuring import measure_folder

    with progress_bar() as monitor:
        result = measure_folder(
            masks,
            out,
            images=images,
            branches=branches,
            summary=summary,
            report=report,
            export=export or (),
            overwrite=overwrite,
            monitor=monitor,
            **measuring,
            **reading,
        )
    for note in result.notes[:MAX_LINES_SHOWN]:
        say(note)
    for name, message in result.failed[:MAX_LINES_SHOWN]:
        say(f"Failed: {name}: {message}", err=True)
    failed = f" {counted(len(result.failed), 'file')} failed." if result.failed else ""
    found = f"{counted(result.objects, 'object')} in {counted(result.masks, 'mask')}"
    say(f"Wrote {result.tables['objects']}: {found}.{failed}")
    for path in (path for kind, path in result.tables.items() if kind != "objects"):
        say(f"Wrote {path}.")
    if result.failed:
        raise typer.Exit(1)
