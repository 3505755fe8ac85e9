"""`coopcut train`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from coopcut.cli import options
from coopcut.cli.progress_bar import progress_bar


@options.with_settings
def command(
    *,
    images: Annotated[
        Path | None, typer.Argument(help="A folder of images, or one image. Shapes need none.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The model file to write, such as cells.coopcut.")],
    settings: dict[str, Any],
    scribbles: Annotated[
        Path | None, typer.Option(help="Strokes on a few of the images, named as they are.")
    ] = None,
    masks: Annotated[Path | None, typer.Option(help="Full masks, in place of strokes.")] = None,
    shapes: Annotated[
        Path | None,
        typer.Option(
            help="A folder of 5 or more masks, whose shapes to learn. With no images, the model "
            "needs strokes or a box."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model that already exists.")
    ] = False,
    spacing: options.Spacing = None,
    channel_axis: options.ChannelAxis = None,
    orientation: options.Orientation = None,
    color_map: options.ColorMap = None,
    reference: options.Reference = None,
) -> None:
    """Learn from a few images, so that `coopcut segment --model` needs no strokes."""
    from coopcut.io import pair_folders
    from coopcut.runs.job import check_output
    from coopcut.runs.training import shape_files, train_folder

    pairs = pair_folders(images, scribbles=scribbles, mask=masks).pairs if images else []
    outlines = shape_files(shapes) if shapes else []
    inputs = [path for pair in pairs for path in (pair.image, *pair.partners.values())]
    check_output(out, [*inputs, *outlines, color_map, reference], overwrite)
    reading = options.reading_options(spacing, channel_axis, orientation, color_map, reference)
    with progress_bar() as monitor:
        model = train_folder(
            images,
            scribbles=scribbles,
            masks=masks,
            shapes=shapes,
            monitor=monitor,
            **reading,
            **settings,
        )
    model.save(out)
    counts = {"image": sum(bool(pair.partners) for pair in pairs), "shape mask": len(outlines)}
    sources = (f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)
    typer.echo(f"Wrote {out}, learned from {' and '.join(sources)}.")
