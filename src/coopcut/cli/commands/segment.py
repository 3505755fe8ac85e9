"""`coopcut segment`"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from coopcut._shared.errors import InputError
from coopcut._shared.wording import counted, listed
from coopcut.cli import options
from coopcut.cli.terminal import progress_bar, say

FOLDERS = "Folders and very large images"
MAX_FAILURES_SHOWN = 10


@options.with_measuring
@options.with_settings
@options.with_reading(*options.READING_FLAGS)
def command(
    images: Annotated[Path, typer.Argument(help="An image, or a folder of them.")],
    out: Annotated[Path, typer.Option(help="The mask to write, or a folder for the masks.")],
    reading: dict[str, Any],
    settings: dict[str, Any],
    measuring: dict[str, Any],
    scribbles: Annotated[
        Path | None,
        typer.Option(
            help="Strokes, or a folder of them: red for object and blue for background, "
            "or the labels 2 and 1."
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A model from `coopcut train`, in place of strokes.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="Y0:Y1,X0:X1", help="A box around the object, in pixels.")
    ] = None,
    initial: Annotated[
        Path | None, typer.Option(help="A mask or probability map to refine, or a folder of them.")
    ] = None,
    export: options.Export = None,
    locked: Annotated[
        Path | None,
        typer.Option(
            help="A mask to keep, or a folder of them. A stroke changes only the error it touches."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a single mask that already exists.")
    ] = False,
    color_map: options.ColorMap = None,
    reference: options.Reference = None,
    format: Annotated[
        Literal["auto", "png", "tiff", "nifti", "npy"],
        typer.Option(
            help="auto is NIfTI for NIfTI, PNG for 2-D and otherwise TIFF.", rich_help_panel=FOLDERS
        ),
    ] = "auto",
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, help="Images at once.", show_default="one a core", rich_help_panel=FOLDERS
        ),
    ] = None,
    memory: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            metavar="GB",
            help="The memory that the workers share.",
            show_default="most of what is free",
            rich_help_panel=FOLDERS,
        ),
    ] = None,
    tile: Annotated[
        int | None,
        typer.Option(
            metavar="PIXELS",
            help="Cut one image in tiles of this side. Very large images always are.",
            rich_help_panel=FOLDERS,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=FOLDERS),
    ] = None,
) -> None:
    """Segment an image, or every image in a folder."""
    from coopcut.io import check_output

    shared: dict[str, Any] = {
        "scribbles": scribbles,
        "initial": initial,
        "locked": locked,
        "export": export or (),
        "model": model,
        "box": options.parse_box(box),
        **reading,
        **options.load_colors(color_map, reference, reading),
        **settings,
        **measuring,
    }
    pool: dict[str, Any] = {
        "workers": workers,
        "memory": memory and memory * 1e9,
        "scheduler": scheduler,
    }
    is_zarr, stack = out.suffix.lower() == ".zarr", reading.get("stack")
    if not is_zarr and (out.is_dir() or not out.suffix or _is_folder_run(images, out, stack)):
        if tile is not None:
            raise InputError("--tile is for one image, with a .zarr or .tif as --out.")
        if overwrite:
            raise InputError(
                "--overwrite is for a single mask. A folder run redoes its own masks when their "
                "inputs change, and never replaces other files."
            )
        _folder(images, out, format=format, **pool, **shared)
        return
    if format != "auto":
        raise InputError(f"--format needs a folder as --out, not {out}.")
    check_output(out, [reference, color_map], overwrite=True)
    if is_zarr or tile is not None or scheduler or _is_too_large(images, shared):
        _large(images, out, tile=tile, overwrite=overwrite, **pool, **shared)
    else:
        _single(images, out, overwrite=overwrite, **shared)


def _is_too_large(image: Path, options: dict[str, Any]) -> bool:
    from coopcut.io.images import is_too_large, with_scene
    from coopcut.io.listing import is_folder

    if is_folder(image, stack := options.get("stack")):
        return False
    path = with_scene(image, options.get("scene"))
    return is_too_large(path, options["channel_axis"], stack)


def _large(image: Path, out: Path, **arguments: Any) -> None:
    from coopcut.runs.tiles.run import segment_large

    with progress_bar("Stopped. Run the same command to resume.") as monitor:
        result = segment_large(image, out, monitor=monitor, **arguments)
    _say_result(result, f"{out}, from {result.tiles:,} tiles" if result.tiles > 1 else out)


def _is_folder_run(images: Path, out: Path, stack: Literal["depth", "time"] | None) -> bool:
    from coopcut.io import split_name
    from coopcut.io.listing import is_folder

    return is_folder(images, stack) and not split_name(out)[1]


def _single(image: Path, out: Path, **arguments: Any) -> None:
    import numpy as np

    from coopcut._shared.label_values import labels_in
    from coopcut.runs.job import segment_file
    from coopcut.segmentation.second_core import compiling_the_cut

    with compiling_the_cut(), progress_bar() as monitor:
        result = segment_file(image, out, monitor=monitor, **arguments)
    values, is_series = labels_in(result.labels), result.image.time_axis is not None
    found = f"{np.count_nonzero(result.labels) / result.labels.size:.1%} is object, with the value"
    found += f"s {listed(values)}" if len(values) > 1 else f" {listed(values)}"
    if result.is_split:
        found = counted(len(values), "object") + ", tracked through time" * is_series
    _say_result(result, f"{out}: {found if len(values) else 'nothing was found'}")
    if is_series:
        say(f"It is a time series, so its {len(result.labels)} frames were cut one by one.")


def _folder(images: Path, out: Path, **arguments: Any) -> None:
    from coopcut.runs.folder import segment_folder
    from coopcut.runs.reports import lit_field_note

    with progress_bar("Stopped. Run the same command to resume.") as monitor:
        run = segment_folder(images, out, monitor=monitor, **arguments)
    for row in run.failed[:MAX_FAILURES_SHOWN]:
        say(f"Failed: {row.image}: {row.error}", err=True)
    for row in [row for row in run.rows if "Not exported" in row.error][:MAX_FAILURES_SHOWN]:
        say(f"{row.image}: {row.error}", err=True)
    if run.passed_over:
        say(f"Passed over: {listed(run.passed_over, 20)}.")
    if notes := [row.note for row in run.rows if row.note]:
        others = f" {counted(len(notes) - 1, 'other image')} got a note in the summary."
        say(notes[0] + (others if len(notes) > 1 else ""))
    if note := lit_field_note(row.measures for row in run.rows):
        say(note)
    say(f"{run} See {run.objects}, {run.summary} and {run.sheet}.")
    _say_left_out(sum(row.left_out or 0 for row in run.rows))
    if run.failed:
        raise typer.Exit(1)


def _say_result(result: Any, written: object) -> None:
    for note in result.notes:
        say(note)
    for path in (written, *result.exports):
        say(f"Wrote {path}.")
    _say_left_out(result.left_out)


def _say_left_out(count: int) -> None:
    if count:
        say(
            f"Left out {counted(count, 'similar piece')} with no stroke. "
            "To keep one, paint on it; to keep all, give --find alike."
        )
