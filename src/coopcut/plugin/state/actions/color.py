"""The Colour widget's state: the chart's corners, the running fit, and the layers that show it."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points

from coopcut import color
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.color.pixels import map_pixels
from coopcut.plugin.state.layers import origin, roles
from coopcut.plugin.state.project.study import ColorCorrection
from coopcut.plugin.state.session import Session

CHART, REFERENCE, SHADING, TABLE, SAVED = METHODS = (
    "Colour chart",
    "Reference image",
    "Remove shading",
    "Table of colour pairs",
    "Saved map or .cube",
)
VALUES, PHOTO = "Values from a file", "Another photo of it"
CHART_TITLES = {
    "ColorChecker Classic": "classic",
    "Classic, before 2015": "classic-2005",
    "ColorChecker SG": "sg",
    "SG, before 2015": "sg-2005",
}
MAX_VALUES = 2**30
MAX_REFERENCE_PIXELS = 250_000  # that a project keeps


@dataclass(frozen=True)
class ColorRequest:
    """What the form says. Each method reads only the fields that it needs."""

    image: Image | None
    method: str = CHART
    chart: str = next(iter(CHART_TITLES))
    reference: Image | None = None
    strokes: Labels | None = None
    file: Path = Path()
    grid: tuple[int, int] = (4, 6)

    @property
    def needs_file(self) -> bool:
        return self.method in (TABLE, SAVED) or (self.method, self.chart) == (CHART, VALUES)

    @property
    def needs_reference(self) -> bool:
        return self.method == REFERENCE or (self.method, self.chart) == (CHART, PHOTO)


@dataclass(frozen=True)
class ColorResult:
    """The `correction` is what carries over to other images. Shading does not: each has its own."""

    before: np.ndarray
    after: np.ndarray
    summary: str
    color_map: color.ColorMap | None = None
    correction: ColorCorrection | None = None
    fit: color.ColorFit | None = None
    field: np.ndarray | None = None


class ColorState:
    """Fits a correction to an image layer in the background, and shows the result as layers."""

    def __init__(self, session: Session) -> None:
        self._session, self._layers = session, session.viewer.layers
        self.runner = session.new_runner(self.fail)
        self.result: ColorResult | None = None
        self.contrast_limits = 0.0, 1.0
        self.status = ""

    def fail(self, error: Exception) -> None:
        if isinstance(error, InputError | OSError):
            self.status = str(error)
        else:
            self._session.report(error)

    def _made(self, role: str, image: Image) -> Layer | None:
        wanted = _notes(role, image)
        return next((layer for layer in self._layers if origin.notes(layer) == wanted), None)

    def mark_corners(self, image: Image | None) -> None:
        """Give the user a points tool for the chart's corners."""
        if image is None:
            raise InputError("Open a photo of the chart first.")
        points = self._made("corners", image)
        if points is None:
            size = max(origin.shape_of(image)) / 70
            style = {"size": size, "face_color": "magenta", **_placed("corners", image)}
            points = Points(ndim=image.ndim, **style)
            self._layers.append(points)
        # Images above this one would hide its chart.
        for layer in self._layers[self._layers.index(image) :]:
            if isinstance(layer, Image):
                layer.visible = layer is image
        self._layers.selection.active = points
        points.visible, points.mode = True, "add"
        self.status = "Click the chart's four outer corners in any order, then Correct."

    def _corners(self, image: Image | None) -> np.ndarray:
        assert image is not None
        if (points := self._made("corners", image)) is None:
            raise InputError(f"Mark the chart's four corners in {image.name} first.")
        return np.array([image.world_to_data(points.data_to_world(point)) for point in points.data])

    def start(self, request: ColorRequest) -> None:
        if (image := request.image) is None:
            raise InputError("Open an image first.")
        if request.needs_file and not request.file.is_file():
            raise InputError("Choose a file first.")
        if request.needs_reference and request.reference in (None, image):
            raise InputError("Choose another image as the reference.")
        photos = [image, request.reference] if request.needs_reference else [image]
        corners = [self._corners(photo) for photo in photos if request.method == CHART]
        job = partial(_correct, request, image, corners)
        self.runner.start("Fitting", job, partial(self._show, image))
        self.status = ""

    def stop(self) -> None:
        self.runner.cancel()
        self.status = "Stopped."

    def _show(self, image: Image, result: ColorResult) -> None:
        if image not in self._layers:
            self.stop()
            return
        self.result, self.contrast_limits = result, tuple(image.contrast_limits)
        for role in ("corrected", "shading", "ΔE"):
            roles.remove(self._layers, self._made(role, image))
        # Just above the image, so that its strokes and mask stay in view.
        for layer in reversed(_result_layers(image, result)):
            roles.insert(self._layers, self._layers.index(image) + 1, layer)
        self.status = result.summary
        if (new := result.correction) is not None:
            others = [old for old in self._session.corrections if old.name != new.name]
            self._session.corrections = [*others, new]

    def use_in_segment(self) -> None:
        """Correct every image before it is segmented, here and in folder runs."""
        if self.result is not None and self.result.correction is not None:
            self._session.study.correction = self.result.correction
        else:
            self._session.configure(shading=True)
        self.status = "Segment now corrects each image first, and so do folder runs."

    def save(self, path: Path) -> None:
        if self.result is not None and self.result.color_map is not None:
            color.save_map(path, self.result.color_map)
            self.status = f"Saved {path}"


def _correct(
    request: ColorRequest, image: Image, corners: list[np.ndarray], monitor: Monitor
) -> ColorResult:
    """This runs off the main thread, and only reads the layers."""
    before, name, fit = _pixels(image), request.file.name, None
    if request.method == SHADING:
        strokes = np.zeros(before.shape[:-1], np.uint8)
        if request.strokes is not None:
            strokes = _pixels(request.strokes)[..., 0]
        light = color.fit_shading(before, strokes == 1, monitor, object_strokes=strokes > 1)
        after = map_pixels([], light.removed_from(before), before.dtype)
        return ColorResult(before, after, light.summary, field=light.field)
    if request.method == REFERENCE and request.reference is not None:
        matching = color.fit_reference(before, wanted := _pixels(request.reference))
        step = math.ceil((wanted[..., 0].size / MAX_REFERENCE_PIXELS) ** 0.5)
        some = wanted[..., ::step, ::step, :].copy()
        correction = ColorCorrection(f"match {request.reference.name}", reference=some)
        after = matching.apply(before, monitor)
        return ColorResult(before, after, matching.summary_, matching, correction)
    if request.method == TABLE:
        fit = color.fit_table(color.read_pairs(request.file), monitor=monitor)
    elif request.method == CHART:
        name = f"chart in {image.name}"
        fit = color.fit_chart(before, corners[0], _chart(request, corners[-1]))
    color_map = fit.color_map if fit else color.load_map(request.file)
    after, summary = color_map.apply(before, monitor), fit.summary if fit else "Applied the map."
    return ColorResult(before, after, summary, color_map, ColorCorrection(name, color_map), fit)


def _chart(request: ColorRequest, corners: np.ndarray) -> color.Chart:
    if request.chart == PHOTO and request.reference is not None:
        return color.Chart.from_photo(_pixels(request.reference), corners, request.grid)
    if request.chart == VALUES:
        return color.Chart.of(color.read_colors(request.file), request.grid)
    return color.Chart.named(CHART_TITLES[request.chart])


def _result_layers(image: Image, result: ColorResult) -> list[Layer]:
    """Return the light, the corrected image and each patch's error, from the bottom up."""
    layers = []
    if result.field is not None:
        style: dict[str, Any] = {
            "colormap": "magma",
            "contrast_limits": (0, float(result.field.max())),
        }
        layers.append(Image(result.field, rgb=False, **style, **_placed("shading", image)))
    style = {"rgb": image.rgb, "colormap": image.colormap, "contrast_limits": image.contrast_limits}
    corrected = result.after if image.rgb else result.after[..., 0]
    layers.append(Image(corrected, **style, **_placed("corrected", image)))
    if result.fit is not None and (centres := result.fit.centres) is not None:
        style = {
            "features": {"error": result.fit.errors[1]},
            "text": {"string": "{error:.1f}", "color": "white", "size": 9},
            "size": np.linalg.norm(centres[1] - centres[0]) / 2,
            "face_color": "#000000b0",
            "border_width": 0,
        }
        layers.append(Points(centres, **style, **_placed("ΔE", image)))
    return layers


def _pixels(layer: Image | Labels) -> np.ndarray:
    """Return a layer's finest data channels-last, without alpha."""
    data = origin.finest(layer)
    if math.prod(data.shape) > MAX_VALUES:
        raise InputError(f"A layer of shape {data.shape} is too large. Crop it first.")
    return np.asarray(data)[..., :3] if data.ndim > layer.ndim else np.asarray(data)[..., None]


def _notes(role: str, image: Image) -> dict[str, str]:
    return {"role": role, "of": str(image.unique_id)}


def _placed(role: str, image: Image) -> dict[str, Any]:
    """Return the arguments for a new layer that lies exactly on `image`."""
    metadata = {origin.NOTES: _notes(role, image)}
    return origin.placement(image) | {"name": f"{image.name} {role}", "metadata": metadata}
