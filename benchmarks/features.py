"""Every feature through the library, the command line and the window. `doors.py` runs it.

The library is timed warm, and the command as a whole process. The window's time is from the
action until its layers hold the answer, with no drawing: `window.py` times that. Models are taught
with `effort=0`, since `teaching.py` times the tuning.
"""

import shlex
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from functools import partial
from pathlib import Path

import datasets
import numpy as np
import tifffile
import workloads
from harness import print_table, say
from napari.components import ViewerModel
from PIL import Image
from scipy import ndimage
from timing import COOPCUT, command_seconds, timed

import coopcut
from coopcut.plugin.state.actions import painting, prompts, review, teaching
from coopcut.plugin.state.actions.color import REFERENCE, ColorRequest, ColorState
from coopcut.plugin.state.actions.comparison import ComparisonState
from coopcut.plugin.state.actions.table import ObjectTable
from coopcut.plugin.state.jobs import compilation
from coopcut.plugin.state.loop import recovery
from coopcut.plugin.state.session import Session
from coopcut.series import segment_series

# A photo's pixels, a volume's side, and the number of frames and of files.
SIZES = {"small": (0.2e6, 48, 3), "large": (2e6, 128, 12)}


class Inputs:
    """The images of one size, as arrays and as files in the working directory."""

    def __init__(self, data, size):
        pixels, side, self.count = SIZES[size]
        self.photo = workloads.enlarged(next(datasets.load(data, "photos", 1)), pixels)
        self.cells = workloads.spots((round(pixels**0.5),) * 2, 16)
        self.volume = workloads.volume(data, side)
        self.frame = workloads.spots((300, 300), 9)
        self.frames = np.array([np.roll(self.frame.image, it, 0) for it in range(self.count)])
        self.first_strokes = np.zeros_like(self.frames)
        self.first_strokes[0] = self.frame.scribbles
        self.dabs = np.where(self.cells.scribbles > 1, self.cells.mask, self.cells.scribbles)
        self.reference = self.photo.image[::4, ::4, ::-1].copy()
        (self.box,) = ndimage.find_objects((self.photo.mask > 0).view(np.uint8))
        self.corners = np.array([[it.start, it.stop - 1] for it in self.box]).T
        self.locked = np.where(self.cells.mask > 2, 2, 0).astype(np.uint8)  # One is missing.
        pictures = {"dabs": self.dabs, "reference": self.reference, "locked": self.locked}
        pictures |= {"objects": self.cells.mask}
        for name, case in {"photo": self.photo, "cells": self.cells}.items():
            pictures |= {name: case.image, f"{name}-strokes": case.scribbles}
        pictures |= {f"images/{index}": it for index, it in enumerate(self.frames)}
        Path("images").mkdir()
        for name, picture in pictures.items():
            Image.fromarray(picture).save(f"{name}.png", compress_level=1)
        stacks = {"volume": self.volume.image, "volume-strokes": self.volume.scribbles}
        for name, stack in (
            stacks | {"film": self.frames, "film-strokes": self.first_strokes}
        ).items():
            axes = "ZYX" if name in stacks else "TYX"
            tifffile.imwrite(f"{name}.tif", stack, imagej=True, metadata={"axes": axes})
        self.model = coopcut.train([self.cells.image], [self.cells.scribbles], effort=0)
        self.model.save("cells.coopcut")
        balls = [workloads.spots((40, 40), 1, seed).mask for seed in range(6)]
        self.shapes = coopcut.train(shapes=balls)
        self.shapes.save("shapes.coopcut")


class Window:
    """The plugin's session on an image, in a viewer that draws nothing."""

    def __init__(self, image, **layer):
        self.viewer = ViewerModel()
        self.session = Session.of(self.viewer)
        self.session.set_open(True)
        self.session.configure(effort=0)
        self.layer = self.viewer.add_image(image, **layer)
        self.wait()

    def wait(self):
        self.session.tick()
        while not self.session.is_idle:
            time.sleep(0.002)
            self.session.tick()
        assert not self.session.problem, self.session.problem

    def draw(self, strokes):
        for label in np.unique(strokes[strokes > 0]):
            self.session.space.scribbles.data_setitem(np.nonzero(strokes == label), label)

    def seconds(self, *actions):
        """Do each action and wait for it. Return the last one's time."""
        for action in actions:
            seconds, _ = timed(lambda: (action(), self.wait()))  # noqa: B023
        self.session.close()
        return seconds


def painted(case, name, flags="", strokes=None, model=None, **settings):
    """Return the three doors of a feature that is strokes and some settings."""
    strokes = case.scribbles if strokes is None else strokes

    def window():
        window = Window(case.image)
        window.session.configure(**settings)
        window.session.study.model = model
        return window.seconds(partial(window.draw, strokes))

    stem, suffix = name.split(".")
    flags += "".join(f" --{key}" + f" {it}" * (it is not True) for key, it in settings.items())
    flags += "" if "--scribbles" in flags else f" --scribbles {stem}-strokes.{suffix}"
    library = partial(coopcut.segment, case.image, strokes, model=model, **settings)
    return library, f"segment {name} {flags} --out mask.tif --overwrite", window


def doors(it):
    """Return each feature's library call, command line and window timer, where it has them."""
    photo, cells = it.photo, it.cells

    def after_strokes(case, *actions, strokes=None):
        window = Window(case.image)
        draw = partial(window.draw, case.scribbles if strokes is None else strokes)
        return window.seconds(draw, *(partial(action, window) for action in actions))

    def alone(case, *actions):
        return after_strokes(case, *actions, strokes=np.zeros_like(case.scribbles))

    def series():
        window = Window(it.frames, axis_labels=("t", "y", "x"))
        window.viewer.dims.set_point(0, 0)
        return window.seconds(
            partial(window.draw, it.first_strokes), partial(painting.carry, window.session)
        )

    def match_colors(window):
        reference = window.viewer.add_image(it.reference)
        ColorState(window.session).start(ColorRequest(window.layer, REFERENCE, reference=reference))

    def fresh():
        return tempfile.mkdtemp(dir=".")

    box = ",".join(f"{part.start}:{part.stop}" for part in it.box)
    mask, unused = "--out mask.tif --overwrite", ("box", "initial", "model", "channel_axis")
    unused = dict.fromkeys([*unused, "spacing", "color_map", "reference"])
    dab = cells.scribbles * (cells.mask == 2)
    return {
        "strokes": painted(photo, "photo.png"),
        "alike": painted(cells, "cells.png", find="alike"),
        "box": (
            partial(coopcut.segment, photo.image, box=it.box),
            f"segment photo.png --box {box} {mask}",
            lambda: alone(
                photo, lambda w: prompts.start_from(w.session, w.viewer.add_shapes([it.corners]))
            ),
        ),
        "labels": painted(cells, "cells.png", "--scribbles dabs.png", it.dabs),
        "volume": painted(it.volume, "volume.tif"),
        "series": (
            lambda: segment_series(
                it.frames, it.first_strokes, monitor=coopcut.Monitor(), effort=0, **unused
            ),
            f"segment film.tif --scribbles film-strokes.tif --effort 0 {mask}",
            series,
        ),
        "train": (
            partial(coopcut.train, [cells.image], [cells.scribbles], effort=0),
            "train cells.png --scribbles cells-strokes.png --effort 0 --out m.coopcut --overwrite",
            lambda: after_strokes(cells, lambda w: teaching.save_model(w.session, Path("saved"))),
        ),
        "model": (
            partial(coopcut.segment, cells.image, model=it.model),
            f"segment cells.png --model cells.coopcut {mask}",
            lambda: alone(cells, lambda w: teaching.load_model(w.session, Path("cells.coopcut"))),
        ),
        "split": painted(cells, "cells.png", split=True, find="alike"),
        "measure": (
            partial(coopcut.measure.measure_objects, cells.mask, image=cells.image),
            "measure objects.png --images cells.png --overwrite",
            lambda: after_strokes(cells, lambda w: ObjectTable(w.session).follow()),
        ),
        "trace": (
            partial(coopcut.trace, photo.image, it.corners, channel_axis=-1),
            None,
            lambda: alone(
                photo,
                lambda w: painting.toggle_tool(w.session, "trace"),
                lambda w: [w.session.tracing.click(tuple(point)) for point in it.corners],
            ),
        ),
        "lock": (
            partial(coopcut.segment, cells.image, dab, locked=it.locked),
            f"segment cells.png --scribbles cells-strokes.png --locked locked.png {mask}",
            lambda: after_strokes(
                cells,
                lambda w: painting.toggle_lock(w.session),
                lambda w: w.draw(dab),
                strokes=cells.scribbles - dab,
            ),
        ),
        "colour": (
            lambda: coopcut.color.fit_reference(photo.image, it.reference),
            "color apply photo.png --reference reference.png -o matched.png --overwrite",
            lambda: alone(photo, match_colors),
        ),
        "shading": painted(photo, "photo.png", shading=True),
        **{
            name: painted(photo, "photo.png", unary=name)
            for name in ("histogram", "kernel-pca", "gibbs")
        },
        "shapes": painted(cells, "cells.png", "--model shapes.coopcut", model=it.shapes),
        "compare": (
            partial(coopcut.compare, photo.image, photo.scribbles),
            "compare photo.png --scribbles photo-strokes.png --out comparison",
            lambda: after_strokes(photo, lambda w: ComparisonState(w.session).start()),
        ),
        "folder": (
            lambda: coopcut.segment_folder("images", fresh(), model=it.model),
            "segment images --model cells.coopcut --out masks",
            lambda: after_strokes(
                it.frame, lambda w: review.run_folder(w.session, Path("images"), Path(fresh()))
            ),
        ),
        "tiles": (
            lambda: coopcut.segment_large(
                "cells.png", f"{fresh()}/mask.zarr", model=it.model, tile=len(cells.image) // 2 + 1
            ),
            f"segment cells.png --model cells.coopcut --tile {len(cells.image) // 2 + 1} {mask}",
            None,
        ),
    }


def seconds_at(data, size, only, is_warm):
    """Yield each feature's name, and its seconds through each door."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        recovery.folder = partial(Path, scratch, "recovery")
        for name, (library, line, window) in doors(Inputs(data, size)).items():
            if only and name not in only:
                continue
            seconds = [timed(library, 1 if is_warm else 2)[0]]  # A first call imports and compiles.
            seconds.append(command_seconds([*COOPCUT, *shlex.split(line)]) if line else np.inf)
            seconds.append(window() if window else np.inf)
            say(f"{name}, {size}: {np.round(seconds, 2)}")
            yield name, seconds


def report(data, sizes, only, rounds):
    """Print the table of seconds, each the least of some rounds."""
    compilation.start = lambda: None
    least = defaultdict(lambda: np.full((len(sizes), 3), np.inf))
    for done, (column, size) in enumerate(list(enumerate(sizes)) * rounds):
        for name, seconds in seconds_at(data.absolute(), size, only, is_warm=done > 0):
            least[name][column] = np.minimum(least[name][column], seconds)
    rows = [
        [name, *(f"{it:.2f}" if it < np.inf else "–" for it in seconds.flat)]
        for name, seconds in least.items()
    ]
    header = [f"{door}, {size}" for size in sizes for door in ("Library", "Command", "Window")]
    print_table("Every feature, in seconds", ["Feature", *header], rows)
