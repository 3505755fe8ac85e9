"""The Colour widget's state: the chart's corners, the running fit, and the layers that show it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.color import save_map
from coopcut.plugin.state.jobs import color_fits
from coopcut.plugin.state.jobs.color_fits import ColorResult, Pixels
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


class ColorState:
    """Fits a correction to an image layer in the background, and shows the result as layers."""

    def __init__(self, session: Session) -> None:
        self._session, self._layers = session, session.viewer.layers
        self.runner = session.new_runner(self.fail)
        self.result: ColorResult | None = None
        self._correction: ColorCorrection | None = None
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

    def _corners(self, image: Image) -> np.ndarray:
        if (points := self._made("corners", image)) is None:
            raise InputError(f"Mark the chart's four corners in {image.name} first.")
        return np.array([image.world_to_data(points.data_to_world(point)) for point in points.data])

    def _fit(self, image: Image, request: ColorRequest) -> Callable[[Monitor], ColorResult]:
        pixels = _pixels(image)
        if request.method == SHADING:
            strokes = None if request.strokes is None else _pixels(request.strokes)
            return partial(color_fits.without_shading, pixels, strokes)
        if request.method == TABLE:
            return partial(color_fits.from_table, pixels, _file(request))
        if request.method == SAVED:
            return partial(color_fits.from_file, pixels, _file(request))
        if request.method == REFERENCE:
            return partial(color_fits.from_reference, pixels, _pixels(_reference(request)))
        wanted: str | tuple[Pixels, np.ndarray]
        if request.chart == PHOTO:
            wanted = _pixels(_reference(request)), self._corners(_reference(request))
        else:
            wanted = _file(request) if request.chart == VALUES else CHART_TITLES[request.chart]
        return partial(color_fits.from_chart, pixels, self._corners(image), wanted, request.grid)

    def start(self, request: ColorRequest) -> None:
        if (image := request.image) is None:
            raise InputError("Open an image first.")
        self.runner.start("Fitting", self._fit(image, request), partial(self._show, request, image))
        self.status = ""

    def stop(self) -> None:
        self.runner.cancel()
        self.status = "Stopped."

    def _show(self, request: ColorRequest, image: Image, result: ColorResult) -> None:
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
        self._correction = _correction(request, image, result)
        if self._correction is not None:
            others = [old for old in self._session.corrections if old.name != self._correction.name]
            self._session.corrections = [*others, self._correction]

    def use_in_segment(self) -> None:
        """Correct every image before it is segmented, here and in folder runs."""
        if self._correction is None:
            self._session.configure(shading=True)
        else:
            self._session.study.correction = self._correction
        self.status = "Segment now corrects each image first, and so do folder runs."

    def save(self, path: Path) -> None:
        if self.result is not None and self.result.color_map is not None:
            save_map(path, self.result.color_map)
            self.status = f"Saved {path}"


def _correction(request: ColorRequest, image: Image, result: ColorResult) -> ColorCorrection | None:
    """Return what carries over to other images. Shading does not: each has its own."""
    if request.method == SHADING:
        return None
    if request.method == REFERENCE:
        return ColorCorrection(f"match {_reference(request).name}", reference=result.reference)
    name = f"chart in {image.name}" if request.method == CHART else request.file.name
    return ColorCorrection(name, result.color_map)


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


def _file(request: ColorRequest) -> str:
    if not request.file.is_file():
        raise InputError("Choose a file first.")
    return str(request.file)


def _reference(request: ColorRequest) -> Image:
    if request.reference is None or request.reference is request.image:
        raise InputError("Choose another image as the reference.")
    return request.reference


def _pixels(layer: Image | Labels) -> Pixels:
    return Pixels(origin.finest(layer), isinstance(layer, Image) and layer.rgb)


def _notes(role: str, image: Image) -> dict[str, str]:
    return {"role": role, "of": str(image.unique_id)}


def _placed(role: str, image: Image) -> dict[str, Any]:
    """Return the arguments for a new layer that lies exactly on `image`."""
    metadata = {origin.NOTES: _notes(role, image)}
    return origin.placement(image) | {"name": f"{image.name} {role}", "metadata": metadata}
