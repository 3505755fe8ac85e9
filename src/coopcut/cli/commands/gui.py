"""`coopcut gui`"""

from pathlib import Path
from typing import Annotated

import typer

from coopcut.cli import options


def command(
    image: Annotated[
        Path | None, typer.Argument(help="The image or project to open.", show_default="a sample")
    ] = None,
    scribbles: Annotated[Path | None, typer.Option(help="Strokes to start with.")] = None,
    spacing: options.Spacing = None,
    channel_axis: options.ChannelAxis = None,
    orientation: options.Orientation = None,
    scene: options.Scene = None,
) -> None:
    """Open napari with the Segment widget."""
    from coopcut.io.images import with_scene
    from coopcut.plugin.launch import open_window

    _viewer = open_window(
        image and with_scene(image, scene),
        scribbles,
        spacing=spacing,
        channel_axis=options.parse_channel_axis(channel_axis),
        orientation=orientation,
    )
    import napari  # Only now is it known to be there.

    napari.run()
