"""`coopcut train`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from coopcut._shared.files import write_or_number
from coopcut._shared.wording import counted
from coopcut.cli import options
from coopcut.cli.terminal import progress_bar, say


@options.with_settings
@options.with_reading(*options.READING_FLAGS)
def command(
    *,
    images: Annotated[
        Path | None, typer.Argument(help="A folder of images, or one image. Shapes need none.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The model file to write, such as cells.coopcut.")],
    reading: dict[str, Any],
    settings: dict[str, Any],
    scribbles: Annotated[
        Path | None, typer.Option(help="Strokes on a few of the images, named as they are.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(help="Masks of some images, with or without strokes on others.")
    ] = None,
    shapes: Annotated[
        Path | None,
        typer.Option(
            help="A folder of 5 or more masks, whose shapes to learn. With no images, the model "
            "needs strokes or a box."
        ),
    ] = None,
    start: Annotated[Path | None, typer.Option(help="An earlier model to go on from.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model that already exists.")
    ] = False,
    color_map: options.ColorMap = None,
    reference: options.Reference = None,
) -> None:
    """Learn from a few images, so that `coopcut segment --model` needs no strokes."""
    from PIL import Image

    from coopcut.io import check_output, pair_folders
    from coopcut.runs.training import shape_files, train_folder

    choices = {name: reading[name] for name in reading.keys() & {"scene", "stack", "channels"}}
    pairs = pair_folders(images, scribbles=scribbles, mask=masks, **choices).pairs if images else []
    outlines = shape_files(shapes) if shapes else []
    inputs = [path for pair in pairs for path in (pair.image, *pair.partners.values())]
    check_output(out, [*inputs, *outlines, color_map, reference], overwrite)
    reading |= options.load_colors(color_map, reference, reading)
    with progress_bar() as monitor:
        model = train_folder(
            images,
            scribbles=scribbles,
            masks=masks,
            shapes=shapes,
            start=start,
            monitor=monitor,
            **reading,
            **settings,
        )
    model.save(out)
    counts = {"image": sum(bool(pair.partners) for pair in pairs), "shape mask": len(outlines)}
    sources = (counted(count, noun) for noun, count in counts.items() if count)
    say(f"Wrote {out}, learned from {' and '.join(sources)}.")
    if model.report:
        say(model.report.sentence)
        picture = write_or_number(
            out.with_name(f"{out.stem}-held-back.png"),
            Image.fromarray(model.report.picture).save,
            lambda path: overwrite or not path.exists(),
        )
        say(f"{picture} shows those parts: found in green, missed in magenta, added in orange.")
