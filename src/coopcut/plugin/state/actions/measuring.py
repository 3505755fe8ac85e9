"""The study's choices in measuring, which the window's table and the folder's share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from coopcut import io
from coopcut._shared.progress import Monitor
from coopcut.io.folders import find_partners
from coopcut.measure.classes import Classes
from coopcut.measure.image_table import ImageMeasurements, measure_image
from coopcut.measure.leading import are_thin
from coopcut.measure.options import MeasureOptions
from coopcut.measure.regions import Columns
from coopcut.plugin.state.layers import origin, roles
from coopcut.plugin.state.layers.opening import read_result
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import OBJECTS, ImageWork
from coopcut.plugin.state.project.study import OtherFile, Study
from coopcut.plugin.state.session import Session
from coopcut.runs.measure_request import MeasureRequest, is_own_region
from coopcut.runs.reports import Run

DRAWN = "region"
OWN_MASK = "mask"  # As `per`, it stands for a mask with no classes, beside a second mask.
OF_THIN = "skeleton_length", "coverage", "mean_diameter", "tips", "branch_points"
OF_COMPACT = "objects", "coverage"


def configure(session: Session, **changes: Any) -> None:
    study = session.study
    study.measuring = MeasureOptions.of(**dict(study.measuring) | changes)
    study.edits += 1


def set_region(session: Session, region: str | Path | np.ndarray) -> None:
    """Measure within a kind of region, each image's mask in a folder, or a plane that is true."""
    session.study.region = region
    session.study.edits += 1
    session.poke()


def draw_region(session: Session) -> None:
    """Give the user a polygon tool. What is drawn is the region of every image."""
    source, layers = session.need_space().source, session.viewer.layers
    drawn = next((layer for layer in layers if origin.role_of(layer) == DRAWN), None)
    rows, columns = source.along("YX")
    shape, image = (source.shape[rows], source.shape[columns]), source.image
    if drawn is None:
        placement = {name: getattr(image, name)[[rows, columns]] for name in ("scale", "translate")}
        units = image.units[rows], image.units[columns]
        layers.append(drawn := roles.new_shapes(DRAWN, max(shape), placement | {"units": units}))

        def follow() -> None:
            inside = drawn.to_masks(shape).any(axis=0) if drawn.nshapes else np.zeros(1, bool)
            set_region(session, inside if inside.any() else "auto")

        drawn.events.data.connect(lambda _: follow())
    layers.selection.active, drawn.visible, drawn.mode = drawn, True, "add_polygon"
    session.tell("Click round the region, and double-click to end. It holds for every image.")


def add_file(session: Session, path: Path, is_mask: bool) -> None:
    """Measure a file with the mask. In a folder of files named after the images, all count."""
    study, source, path = session.study, session.need_space().source, path.absolute()
    name, pair = io.split_name(path)[0], _pair_of(study, source)
    other = OtherFile(name=name, path=path, is_mask=is_mask, image=pair.image)
    _reader(source, None, pair, _keywords([other]))()  # This refuses one that does not fit.
    news = f"{path.name} is measured with this image only."
    folder = path.parents[min(pair.stem.count("/"), len(path.parents) - 1)]
    is_apart = origin.path_of(source.image) and folder not in pair.image.parents
    if is_apart and find_partners(folder, [pair.stem])[pair.stem] == [path]:
        other = OtherFile(name=folder.name, path=folder, is_mask=is_mask)
        news = f"Each image is measured with its own file in {folder.name}."
    study.others = [*(old for old in study.others if old != other), other]
    study.edits += 1
    session.tell(news)


def file_of(layer: Image | Labels) -> Path | None:
    """Return the file that holds a layer as it now is."""
    path = origin.path_of(layer)
    is_painted = path and isinstance(layer, Labels) and (read_result(path) != layer.data).any()
    return None if is_painted else path


def others_in_view(session: Session) -> list[OtherFile]:
    image = session.space and _pair_of(session.study, session.space.source).image
    return [other for other in session.study.others if other.image in (None, image)]


def drop_files(session: Session, is_mask: bool) -> None:
    dropped = [other for other in others_in_view(session) if other.is_mask == is_mask]
    session.study.others = [other for other in session.study.others if other not in dropped]
    session.study.edits += 1


def spare_channels(session: Session) -> list[Image]:
    """Return the channels that are not segmented. They are measured all the same."""
    source = session.need_space().source
    channels = origin.possible_channels(source.image, session.images.pictures)
    return [layer for layer in channels if layer not in source.layers]


def choices(study: Study) -> object:
    """Return what differs whenever the same mask would give another table."""
    region = study.edits if isinstance(study.region, np.ndarray) else study.region
    return study.measuring, region, dict(study.classes), study.others


def classes_of(study: Study, work: ImageWork) -> Classes | None:
    """Kept objects have numbers, and no class."""
    return None if work.has(OBJECTS) else edits.classes_of(work, study.settings, study.classes)


def _keywords(others: list[OtherFile]) -> dict[str, Any]:
    return {
        "other_masks": {other.name: other.path for other in others if other.is_mask},
        "intensities": {other.name: other.path for other in others if not other.is_mask},
    }


def rows_per(study: Study, others: list[OtherFile]) -> str | None:
    """Return the class that gets the rows, unless it needs a second mask that is not there."""
    per, names = study.measuring.per, [other.name for other in others if other.is_mask]
    is_there = per in names or (per == OWN_MASK and names) or (per or "").isdecimal()
    return per if is_there else None


def _options(study: Study, others: list[OtherFile], mask_name: str) -> dict[str, Any]:
    options = study.measuring.model_dump(exclude={"class_names", "drop_border"})
    per = rows_per(study, others)
    options["per"] = mask_name if per == OWN_MASK else per
    return options if per else options | {"sholl_step": None}


def _mask_name(study: Study) -> str:
    """A run names the class of a mask that has none after the masks' folder."""
    return io.split_name(study.review.masks.resolve())[0] if study.review else OWN_MASK


def measurer(
    session: Session, source: LayerSource, frame: int | None = None
) -> Callable[[np.ndarray, io.Image, str, Monitor], ImageMeasurements]:
    """Return a function for any thread, which measures a frame's labels or, time first, all."""
    study, others = session.study, others_in_view(session)
    own_name, classes = _mask_name(study), classes_of(study, session.need_space().work)
    options, files = _options(study, others, own_name), _keywords(others) | {"region": study.region}
    options["drop_border"] = session.settings.drop_border and is_own_region(study.region)
    read_files = _reader(source, frame, _pair_of(study, source), files)
    channels = {
        layer.name: replace(source, layers=(layer,)).reader(frame)
        for layer in spare_channels(session)
    }

    def measure(
        labels: np.ndarray, image: io.Image, name: str, monitor: Monitor
    ) -> ImageMeasurements:
        masks, intensities, region = read_files()
        return measure_image(
            {own_name: labels} | masks,
            image,
            name,
            classes=classes,
            intensities={channel: read() for channel, read in channels.items()} | intensities,
            region=region,
            monitor=monitor,
            **options,
        )

    return measure


def _pair_of(study: Study, source: LayerSource) -> io.Pair:
    """Return the image as a run would name it."""
    path = origin.path_of(source.image) or Path(source.image.name)
    result = study.review.result_of(path) if study.review else None
    name = result.image if result else path.name
    return io.Pair(name, io.split_name(name)[0], path)


def _reader(
    source: LayerSource, frame: int | None, pair: io.Pair, files: dict[str, Any]
) -> Callable[[], tuple[dict[str, np.ndarray], dict[str, np.ndarray], Any]]:
    """Return a function for any thread: other masks, intensities and the region, on the source."""
    axes = "".join(letter for letter in "TZYX" if letter in source.axes)
    spans = {letter: source.region[source.axes.index(letter)] for letter in axes}
    index = [frame if at == "T" and frame is not None else slice(*spans[at]) for at in axes]
    shape = tuple(source.shape[source.axes.index(letter)] for letter in axes)
    whole = io.Image(np.broadcast_to(0, shape), io.Geometry(axes), pair.image)

    def read() -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], Any]:
        request = MeasureRequest.take(dict(files), OWN_MASK).for_image(pair)
        masks, images = request.other_masks.items(), request.open_intensities(whole).items()
        region = request.read_region(whole)
        is_cut = isinstance(region, np.ndarray) and region.shape == shape[-region.ndim :]
        return (
            {name: io.read_mask(path, whole)[*index] for name, path in masks},
            {name: np.asarray(image.data[*index]) for name, image in images},
            region[*index[-region.ndim :]] if is_cut else region,
        )

    return read


def folder_options(study: Study) -> dict[str, Any]:
    """Return the keywords for `segment_folder`."""
    names = {label: name for label, name in study.classes.items() if name}
    has_classes = not study.settings.split or (study.model and len(study.model.objects) > 1)
    others = [other for other in study.others if other.image is None]
    options = _options(study, others, _mask_name(study)) | _keywords(others)
    return options | {"region": study.region, "class_names": names if has_classes else {}}


def folder_table(run: Run) -> Columns:
    """Return a row for each image, as in `summary.csv`."""
    rows = [{"image": row.image, **row.measures} for row in run.rows if row.measures]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {}
    for name in names:
        values = [np.nan if row.get(name) is None else row[name] for row in rows]
        is_text = any(isinstance(value, str) for value in values)
        columns[name] = np.array(values, str if is_text else None)
    leading = [name for name in names if name.startswith("median_g_ratio")]
    leading += OF_THIN if rows and are_thin(columns) else OF_COMPACT
    return {name: columns[name] for name in ("image", *leading, *names) if name in columns}
