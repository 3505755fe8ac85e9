"""The project file: an archive whose paths are relative to it, so it moves with its folder."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from coopcut import color
from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut.io.formats import is_on_disk
from coopcut.learning.model import Model
from coopcut.measure.options import MeasureOptions
from coopcut.plugin.state.project import saved_work
from coopcut.plugin.state.project.facts import Facts
from coopcut.plugin.state.project.image_work import SEGMENTATION, ImageWork
from coopcut.plugin.state.project.run_lengths import RunLengths
from coopcut.plugin.state.project.saved_work import STORED_NAMES
from coopcut.plugin.state.project.study import (
    NO_CORRECTION,
    ColorCorrection,
    OtherFile,
    Review,
    Study,
)
from coopcut.settings import Settings

KIND = "project"
SUFFIX = ".coopcut"
STORED_AS_THEY_ARE = "classes", "review", "taught_on", "measuring", "others"

Arrays = dict[str, np.ndarray]


class _Header(BaseModel):
    """The file's JSON. `places` has the relative path of each absolute one in the rest."""

    images: list[Facts]
    settings: dict[str, Any]
    correction: str = NO_CORRECTION.name
    classes: dict[int, str] = {}
    review: Review | None = None
    taught_on: str = ""
    is_folder_model_in_use: bool = False
    measuring: MeasureOptions = MeasureOptions()
    region: str = "auto"
    region_masks: Path | None = None
    others: list[OtherFile] = []
    places: dict[str, str] = {}

    def paths(self) -> list[tuple[BaseModel, str]]:
        """Return the owner and the name of each field that holds a path."""
        folders: list[tuple[BaseModel, str]] = []
        folders += [(self.review, "images"), (self.review, "masks")] if self.review else []
        folders += [(self, "region_masks")] if self.region_masks else []
        folders += [(other, "path") for other in self.others]
        folders += [(other, "image") for other in self.others if other.image and other.image.root]
        return [*((facts, "path") for facts in self.images if facts.path), *folders]


def save(study: Study, path: Path) -> None:
    is_one_model = study.folder_model is study.model
    header = _Header(
        images=[work.facts for work in study.works],
        settings=study.settings.model_dump(),
        correction=study.correction.name,
        is_folder_model_in_use=is_one_model,
        region_masks=study.region if isinstance(study.region, Path) else None,
        **{name: getattr(study, name) for name in STORED_AS_THEY_ARE},
    )
    for owner, name in header.paths():
        header.places[getattr(owner, name).as_posix()] = _relative(getattr(owner, name), path)
    arrays: Arrays = {}
    if isinstance(study.region, str):
        header.region = study.region
    elif isinstance(study.region, np.ndarray):
        arrays["region"] = study.region
    for index, work in enumerate(study.works):
        arrays |= _arrays_of(work, index)
    models = {"model": study.model, "folder_model": None if is_one_model else study.folder_model}
    for name, model in models.items():
        if model is not None:
            arrays[name] = np.frombuffer(model.to_bytes(), np.uint8)
    if study.correction.color_map is not None:
        stored = study.correction.color_map.to_arrays()
        arrays |= {f"color_map/{name}": array for name, array in stored.items()}
    if study.correction.reference is not None:
        arrays["reference"] = study.correction.reference
    archive.save(path, KIND, _plain(header.model_dump()), arrays, compressed=models)


def load(path: Path) -> Study:
    """Read a project, or the saved work of format 1 as a project of one image."""
    is_saved_work = archive.kind_of(path) == saved_work.KIND
    meta, arrays = archive.load(path, saved_work.KIND if is_saved_work else KIND)
    try:
        if is_saved_work:
            work = saved_work.image_work(meta, arrays)
            meta = {"images": [work.facts], "settings": meta["settings"]}
            arrays |= _arrays_of(work, 0)
        header = _Header.model_validate(meta)
        for owner, name in header.paths():
            setattr(owner, name, _found(getattr(owner, name), header.places, path))
        return _study(header, arrays)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: its parts do not fit together.") from error


def _study(header: _Header, arrays: Arrays) -> Study:
    model, folder_model = (
        Model.from_bytes(arrays[name].tobytes()) if name in arrays else None
        for name in ("model", "folder_model")
    )
    color_map = None
    if stored := archive.folder(arrays, "color_map"):
        color_map = color.map_from_arrays(stored)
    correction = ColorCorrection(header.correction, color_map, arrays.get("reference"))
    study = Study(
        [_image_work(facts, arrays, index) for index, facts in enumerate(header.images)],
        Settings.of(**header.settings),
        model,
        correction if correction.options else NO_CORRECTION,
        folder_model=model if header.is_folder_model_in_use else folder_model,
        region=arrays.get("region", header.region_masks or header.region),
        **{name: getattr(header, name) for name in STORED_AS_THEY_ARE},
    )
    for work in study.works:
        work.solved_with = study.choices
    return study


def _image_work(facts: Facts, arrays: Arrays, index: int) -> ImageWork:
    if not facts.is_sound():
        raise ValueError("its region or frames lie outside the image")
    labels = {
        role: RunLengths(facts.plain_shape, starts, arrays[f"{index}/{name}/values"])
        for role, name in STORED_NAMES.items()
        if (starts := arrays.get(f"{index}/{name}/starts")) is not None
    }
    has_mask = SEGMENTATION in labels or not facts.locked
    if not (labels and has_mask and all(runs.is_sound() for runs in labels.values())):
        raise ValueError("its labels do not cover the region")
    return ImageWork(facts, labels, arrays.get(f"{index}/initial"))


def _arrays_of(work: ImageWork, index: int) -> Arrays:
    arrays = {} if work.initial is None else {f"{index}/initial": work.initial}
    for role, labels in work.labels.items():
        runs, name = RunLengths.of(labels), f"{index}/{STORED_NAMES[role]}"
        arrays |= {f"{name}/starts": runs.starts, f"{name}/values": runs.values}
    return arrays


def _plain(value: Any) -> Any:
    """Return JSON's kinds. Pydantic's own would refuse a file name that is not valid Unicode."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    return value.as_posix() if isinstance(value, Path) else value


def _relative(place: Path, project: Path) -> str:
    try:
        return Path(os.path.relpath(place, project.absolute().parent)).as_posix()
    except ValueError:  # It is on another drive.
        return str(place)


def _found(place: Path, places: dict[str, str], project: Path) -> Path:
    """Look where it lay from the project, then where it lay on the disk, then beside it."""
    folder = project.absolute().parent
    relative = places.get(place.as_posix(), place)
    choices = [Path(os.path.normpath(folder / relative)), place, folder / place.name]
    return next((choice for choice in choices if choice.exists() or is_on_disk(choice)), choices[0])
