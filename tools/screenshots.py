"""Take the pictures in docs/images, by driving a real window on the bundled samples.

python tools/screenshots.py        (with no screen: xvfb-run -a -s "-screen 0 1400x900x24" ...)
"""

import tempfile
import time
from pathlib import Path

import PIL.Image
from qtpy.QtWidgets import QApplication

from coopcut.plugin.launch import open_window
from coopcut.plugin.state.layers import opening
from coopcut.plugin.state.loop import recovery

IMAGES = Path(__file__).parents[1] / "docs/images"
WINDOW = 1200, 680
WIDTH = 960


def wait(widget, seconds=0.7):
    """Run the window until the work is done, and a little longer so that it is drawn."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.01)
        if not widget.session.is_idle or widget.measure.runner.is_busy:
            end = time.monotonic() + seconds
    if widget.session.problem:
        raise RuntimeError(widget.session.problem)


def shoot(viewer, widget, name):
    wait(widget)
    picture = PIL.Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.thumbnail((WIDTH, WIDTH), PIL.Image.Resampling.LANCZOS)
    small = picture.quantize(160, PIL.Image.Quantize.FASTOCTREE, dither=PIL.Image.Dither.NONE)
    small.save(IMAGES / f"{name}.png", optimize=True)


def load(viewer, widget, sample):
    viewer.layers.clear()
    opening.add(viewer, opening.sample_layers(sample))
    wait(widget)


def main():
    viewer = open_window(None)
    viewer.window.resize(*WINDOW)
    (widget,) = viewer.window.dock_widgets.values()
    wait(widget)
    viewer.fit_to_view()
    shoot(viewer, widget, "segment")

    load(viewer, widget, "neuron")
    widget.keep.native.click()
    widget.folds[widget.measure].open()
    shoot(viewer, widget, "measure")
    widget.folds[widget.measure].open(False)

    load(viewer, widget, "vessel")
    viewer.layers["vessel"].visible = False
    viewer.dims.ndisplay = 3
    viewer.scene.camera.angles = 20, 25, 0
    shoot(viewer, widget, "volume")
    viewer.dims.ndisplay = 2

    load(viewer, widget, "retina")
    _, compare = viewer.window.add_plugin_dock_widget("napari-coopcut", "Compare")
    compare.compare.native.click()
    shoot(viewer, widget, "compare")
    viewer.close()
    widget.session.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        recovery.folder = lambda: Path(scratch)
        main()
