"""The study's choices in measuring, which the window's table and the folder's share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels

from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.measure.classes import Classes
from coopcut.measure.image_table import ImageMeasurements, measure_image
from coopcut.measure.leading import are_thin
from coopcut.measure.options import MeasureOptions
from coopcut.measure.regions import Columns
from coopcut.plugin.state.layers import origin, other_layers, roles
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import OBJECTS, ImageWork
from coopcut.plugin.state.project.study import Study
from coopcut.plugin.state.session import Session
from coopcut.runs.measure_request import MeasureRequest, is_own_region
from coopcut.runs.reports import Run

DRAWN = "region"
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
    drawn = next((layer for layer in layers if origin.notes(layer).get("role") == DRAWN), None)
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


def spare_layers(session: Session, kind: type[Image] | type[Labels]) -> list[Any]:
    """Return the user's layers of a kind that are no part of the image in hand."""
    if (space := session.space) is None:
        return []
    taken = [*space.source.layers, *space.own.values()]
    return [
        layer
        for layer in session.viewer.layers
        if isinstance(layer, kind) and layer not in taken and "role" not in origin.notes(layer)
    ]


def use_intensities(session: Session, layers: tuple[Image, ...]) -> None:
    """Measure these layers too in the open image's objects."""
    space = session.need_space()
    for layer in layers:
        other_layers.check_fit(space.source, layer)
    space.others = replace(space.others, intensities=layers)


def use_second_mask(session: Session, layer: Labels | None) -> None:
    """Measure a layer's objects as a further class of the open image."""
    space = session.need_space()
    if layer is not None:
        other_layers.check_fit(space.source, layer)
        layer.events.paint.connect(session.poke)
        layer.events.set_data.connect(session.poke)
    space.others = replace(space.others, mask=layer, per=None)


def layer_classes(session: Session) -> list[str]:
    """Return the classes that a second mask adds. A mask with none is then one, by its name."""
    space = session.space
    if space is None or space.others.mask is None:
        return []
    own = [] if classes_of(session.study, space.work) else [space.segmentation.name]
    return [*own, space.others.mask.name]


def forget_lost_layers(session: Session) -> None:
    """Stop measuring layers that were deleted or became channels, and classes that are gone."""
    if (space := session.space) is None or not space.others.layers:
        return
    images, masks, others = (
        spare_layers(session, Image),
        spare_layers(session, Labels),
        space.others,
    )
    space.others = other_layers.OtherLayers(
        tuple(layer for layer in others.intensities if layer in images),
        others.mask if others.mask in masks else None,
    )
    if others.per and others.per in layer_classes(session):
        space.others = replace(space.others, per=others.per)


def choose_rows(session: Session, per: str | None = None, each_piece: bool | None = None) -> None:
    """A class that only the open image has leaves the folder's rows as they are."""
    is_of_layer = per in layer_classes(session)
    if (space := session.space) is not None:
        space.others = replace(space.others, per=per if is_of_layer else None)
    if not is_of_layer:
        configure(session, per=per, each_piece=each_piece, **({} if per else {"sholl_step": None}))


def choices(study: Study) -> object:
    """Return what differs whenever the same mask would give another table."""
    region = study.edits if isinstance(study.region, np.ndarray) else study.region
    return study.measuring, region, dict(study.classes)


def _own_options(study: Study) -> dict[str, Any]:
    return study.measuring.model_dump(exclude={"class_names", "drop_border"})


def classes_of(study: Study, work: ImageWork) -> Classes | None:
    """Kept objects have numbers, and no class."""
    return None if work.has(OBJECTS) else edits.classes_of(work, study.settings, study.classes)


def measurer(
    session: Session, source: LayerSource, frame: int | None = None
) -> Callable[[np.ndarray, io.Image, str, Monitor], ImageMeasurements]:
    """Return a function for any thread, which measures a frame's labels or, time first, all."""
    forget_lost_layers(session)
    study, space = session.study, session.need_space()
    others, own_name = space.others, space.segmentation.name
    options: dict[str, Any] = _own_options(study) | {"classes": classes_of(study, space.work)}
    options["drop_border"] = session.settings.drop_border and is_own_region(study.region)
    if others.per:
        options |= {"per": others.per, "each_piece": None}
    frames = range(source.frames) if frame is None else [frame]
    readers = {
        layer: [other_layers.reader(source, layer, at) for at in frames] for layer in others.layers
    }
    is_series, read_region = frame is None and "T" in source.axes, _region(study, source, frame)

    def read(layer: Image | Labels) -> np.ndarray:
        other_layers.check_fit(source, layer)
        planes = [read_frame() for read_frame in readers[layer]]
        return np.stack(planes) if is_series else planes[0]

    def measure(
        labels: np.ndarray, image: io.Image, name: str, monitor: Monitor
    ) -> ImageMeasurements:
        second = {} if others.mask is None else {others.mask.name: read(others.mask)}
        return measure_image(
            {own_name: labels} | second,
            image,
            name,
            intensities={layer.name: read(layer) for layer in others.intensities},
            region=read_region(),
            monitor=monitor,
            **options,
        )

    return measure


def _region(study: Study, source: LayerSource, frame: int | None) -> Callable[[], Any]:
    """Return a function for any thread, which gives the study's region on the source's pixels."""
    region, folder, path = study.region, study.review, origin.path_of(source.image)
    result = folder.result_of(path) if folder else None
    axes = "".join(letter for letter in "TZYX" if letter in source.axes)
    spans = {letter: source.region[source.axes.index(letter)] for letter in axes}
    index = [frame if at == "T" and frame is not None else slice(*spans[at]) for at in axes]
    shape = tuple(source.shape[source.axes.index(letter)] for letter in axes)
    image_name = source.image.name

    def read() -> Any:
        if isinstance(region, str):
            return region
        if isinstance(region, np.ndarray):
            return region if source.is_whole else region[*index[-2:]]
        if path is None:
            raise InputError(
                f"{image_name} is not from a file, so {region} has no mask named after it. "
                "Choose another region."
            )
        name = result.image if result else path.name
        request = MeasureRequest.take({"region": region}, path)
        own = request.for_image(io.Pair(name, io.split_name(name)[0], path))
        inside = own.read_region(io.Image(np.broadcast_to(0, shape), io.Geometry(axes), path))
        return inside[*index[-inside.ndim :]]

    return read


def folder_options(study: Study) -> dict[str, Any]:
    """Return the keywords for `segment_folder`."""
    names = {label: name for label, name in study.classes.items() if name}
    has_classes = not study.settings.split or (study.model and len(study.model.objects) > 1)
    return _own_options(study) | {
        "region": study.region,
        "class_names": names if has_classes else {},
    }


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
