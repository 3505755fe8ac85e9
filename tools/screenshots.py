"""Take the pictures in docs/images, by driving a real window on the bundled samples.

python tools/screenshots.py        (with no screen: xvfb-run -a -s "-screen 0 1400x900x24" ...)
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image
from qtpy.QtWidgets import QApplication

from coopcut.plugin.launch import open_window
from coopcut.plugin.state.layers import opening
from coopcut.plugin.state.loop import recovery
from coopcut.samples import neuron
from coopcut.settings import Settings

IMAGES = Path(__file__).parents[1] / "docs/images"
WINDOW = 1200, 680
WIDTH = 960


def wait(widget, seconds=0.7):
    """Run the window until the work is done, and a little longer so that it is drawn."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.01)
        if not widget.session.is_idle:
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


def trace_a_branch(viewer, widget):
    """With no mask yet, trace in from one tip, and point at another."""
    truth, tracing = neuron().truth, widget.session.tracing
    points = np.argwhere(truth)
    tip = points[points[:, 0].argmax()]
    halfway = points[np.linalg.norm(points - (tip + np.median(points, 0)) / 2, axis=1).argmin()]
    for button in (widget.clear_strokes, widget.trace):
        button.native.click()
        wait(widget)
    tracing.click(tip)
    tracing.click(halfway)
    wait(widget, 2)
    tracing.hover(points[points[:, 1].argmin()])
    shoot(viewer, widget, "trace")
    widget.trace.native.click()
    wait(widget)


def main():
    viewer = open_window(None)
    viewer.window.resize(*WINDOW)
    (widget,) = viewer.window.dock_widgets.values()
    wait(widget)
    viewer.fit_to_view()
    shoot(viewer, widget, "segment")

    load(viewer, widget, "neuron")
    trace_a_branch(viewer, widget)
    load(viewer, widget, "neuron")
    widget.keep.native.click()
    widget.folds[widget.measure].open()
    widget.measure.skeleton.value = True
    wait(widget)
    widget.scroller.ensureWidgetVisible(widget.measure.export.native)
    shoot(viewer, widget, "measure")
    widget.measure.skeleton.value = False

    load(viewer, widget, "nuclei")
    widget.main.controls["split"].value = True
    shoot(viewer, widget, "nuclei")
    widget.session.use(Settings())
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
