"""`coopcut gui`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from coopcut.cli import options


@options.with_reading("spacing", "channel_axis", "orientation", "scene")
def command(
    reading: dict[str, Any],
    image: Annotated[
        Path | None, typer.Argument(help="The image or project to open.", show_default="a sample")
    ] = None,
    scribbles: Annotated[Path | None, typer.Option(help="Strokes to start with.")] = None,
) -> None:
    """Open napari with the Segment widget."""
    from coopcut.io.images import with_scene
    from coopcut.plugin.launch import open_window

    scene = reading.pop("scene", None)
    _viewer = open_window(image and with_scene(image, scene), scribbles, **reading)
    import napari  # Only now is it known to be there.

    napari.run()
