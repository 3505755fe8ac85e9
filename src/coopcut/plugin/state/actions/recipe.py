"""The command line and the Python call that give the widget's mask, and the files they need."""

import os
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import atomic_write
from coopcut._shared.progress import Monitor
from coopcut.color import save_map
from coopcut.io.units import length_unit
from coopcut.plugin.state.actions.exporting import write_labels
from coopcut.plugin.state.actions.teaching import file_channel_axis
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.session import Session


@dataclass(frozen=True)
class Recipe:
    """`files` writes each input that both forms name, and that is not yet on disk."""

    arguments: list[str]
    python: str
    files: dict[str, Callable[[Path], object]]

    @property
    def command(self) -> str:
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return join(["coopcut", *self.arguments])


def recipe(session: Session) -> Recipe:
    """Describe the viewed frame's present mask."""
    source, request = session.need_space().source, session.request()
    files: dict[str, Callable[[Path], object]] = {}
    reading: dict[str, Any] = {}
    if (path := _whole_file(source)) is not None:
        image, reading["channel_axis"] = str(path), file_channel_axis(source)
        if source.axes == "YX":
            is_upright = origin.notes(source.image).get("is_upright")
            reading["orientation"] = "upright" if is_upright else "stored"
    else:
        image, reading["channel_axis"] = "image.npy", source.layout["channel_axis"]
        files[image] = lambda path: _write_array(path, request.read())
    if reading["channel_axis"] == "auto":
        del reading["channel_axis"]
    reading["spacing"] = source.spacing_text if length_unit(source.unit) else source.spacing

    inputs = {}
    if request.painted:
        inputs["scribbles"] = "scribbles.tif"
        files["scribbles.tif"] = partial(write_labels, source, labels=request.strokes)
    if request.initial is not None:
        inputs["initial"] = "initial.npy"
        files["initial.npy"] = partial(_write_array, array=request.initial)
    if request.locked is not None:
        inputs["locked"] = "locked.tif"
        files["locked.tif"] = partial(write_labels, source, labels=request.locked)
    if (color_map := request.correction.color_map) is not None:
        inputs["color_map"] = "map.colormap"
        files["map.colormap"] = lambda path: save_map(path, color_map)
    if request.correction.reference is not None:
        inputs["reference"] = "reference.npy"
        files["reference.npy"] = partial(_write_array, array=request.correction.reference)
    settings = request.settings.changes()
    if request.model is not None:
        inputs["model"] = "model.coopcut"
        files["model.coopcut"] = request.model.save
        settings = dict(sorted(set(request.settings) - set(request.model.settings)))
    options = inputs | reading | ({"box": request.box} if request.box else {}) | settings

    flags = [_flag(name, value) for name, value in options.items()]
    keywords = "".join(f"    {name}={_python(name, value)},\n" for name, value in options.items())
    imports = "import coopcut\nimport numpy" if "reference" in options else "import coopcut"
    python = f"{imports}\n\ncoopcut.segment_file(\n    {image!r},\n    'mask.tif',\n{keywords})"
    return Recipe(["segment", image, "--out=mask.tif", *flags], python, files)


def _python(name: str, value: object) -> str:
    """The library takes a colour map and a reference as objects, and the rest as files."""
    if name == "color_map":
        return f"coopcut.color.load_map({value!r})"
    if name == "reference":
        return f"numpy.load({value!r})"
    return repr(value)


def _flag(name: str, value: Any) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name}"
    if isinstance(value, tuple):
        parts = (
            f"{part.start}:{part.stop}" if isinstance(part, slice) else repr(part) for part in value
        )
        value = ",".join(parts)
    return f"--{name}={'none' if value is None else value}"


def _whole_file(source: LayerSource) -> Path | None:
    """Return the image's file, if the command line would read from it just what is in use."""
    notes, paths = origin.notes(source.image), {origin.path_of(layer) for layer in source.layers}
    is_as_read = "axes" in notes or origin.header_of(source.image) is not None
    has_all = len(source.layers) == notes.get("channels", 1) and len(paths) == 1
    is_usable = is_as_read and has_all and source.is_whole and "T" not in source.axes
    return paths.pop() if is_usable and "T" not in notes.get("axes", "") else None


def _write_array(path: Path, array: Any) -> None:
    with atomic_write(path) as partial_file:
        np.save(partial_file, np.asarray(array))


def export_inputs(session: Session, folder: Path) -> None:
    files = recipe(session).files
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {', '.join(taken)}. Choose an empty folder.")

    def work(_: Monitor) -> str:
        for name, write in files.items():
            write(folder / name)
        return f"Wrote {', '.join(files) or 'nothing'}. Run the command in {folder}."

    session.start_task("Writing", work, session.tell)
