"""`coopcut compare`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from coopcut.cli import options
from coopcut.cli.terminal import progress_bar, say

MAX_PROBLEMS_SHOWN = 10


@options.with_settings
@options.with_reading("spacing", "channel_axis", "orientation", "object_is")
def command(
    reading: dict[str, Any],
    settings: dict[str, Any],
    images: Annotated[
        Path | None,
        typer.Argument(help="An image, or a folder of them.", show_default="the bundled scenes"),
    ] = None,
    scribbles: Annotated[
        Path | None,
        typer.Option(help="Strokes, or a folder of them.", show_default="simulated from the truth"),
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(help="A true mask, or a folder of them. With none, nothing is scored."),
    ] = None,
    out: Annotated[Path, typer.Option(help="A folder for index.html and results.csv.")] = Path(
        "comparison"
    ),
    shade: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ramp|grey-ramp|shadow|pattern|all",
            help="Put uneven light on the images first. It can be given more than once.",
        ),
    ] = None,
    color_map: options.ColorMap = None,
    reference: options.Reference = None,
    # Every method runs, so this keeps --method out of the help.
    method: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Compare graph cut with cooperative cut, and write a page that shows where they differ."""
    from coopcut._shared.errors import InputError
    from coopcut.evaluate import SHADINGS, compare
    from coopcut.evaluate.comparison import PAGE, TABLE
    from coopcut.evaluate.findings import report
    from coopcut.segmentation.second_core import compiling_the_cut

    if method is not None:
        raise InputError("A comparison runs every method. Leave out --method.")
    reading |= options.load_colors(color_map, reference, reading)
    with compiling_the_cut(), progress_bar() as monitor:
        found = compare(
            images,
            scribbles,
            truth,
            out=out,
            shade=shade or (),
            monitor=monitor,
            **reading,
            **settings,
        )
    for shading in found.sweeps:
        if shading:
            say(f"{SHADINGS[shading]}:")
        for heading, lines in report(found.trades(shading), found.published_summary(shading)):
            say(heading)
            for line in lines:
                say(f"  {line}")
    for name, message in found.problems[:MAX_PROBLEMS_SHOWN]:
        say(f"Not compared: {name}: {message}", err=True)
    say(f"Open {out / PAGE} in a browser. Every number is in {out / TABLE}.")
    if found.problems:
        raise typer.Exit(1)
