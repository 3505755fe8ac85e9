"""The pixels to segment: which layers, which axis is which, and which region."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import Any, Self

import numpy as np
from napari.layers import Image, Layer
from napari.utils.transforms import CompositeAffine
from numpy.lib.stride_tricks import as_strided

from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut.io.units import length_unit
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.project.extent import Extent, Region
from coopcut.plugin.state.project.facts import Facts

MAX_PIXELS_IN_ALL_FRAMES = 2_000_000_000


@dataclass(frozen=True)
class LayerSource(Extent):
    """Image layers of one shape."""

    layers: tuple[Image, ...]
    shape: tuple[int, ...]
    axes: str
    region: Region
    given_spacing: tuple[tuple[str, float], ...] = ()
    given_unit: str | None = None
    is_spacing_typed: bool = False
    is_guess: bool = field(default=False, compare=False)  # of the axes

    @classmethod
    def guess(cls, layer: Image, layers: Iterable[Layer]) -> Self:
        shape, header = origin.shape_of(layer), origin.header_of(layer)
        found = origin.guess_channels(layer, layers), shape, origin.guess_axes(layer, header)
        whole = tuple((0, size) for size in shape)
        is_guess = found[2] not in (origin.notes(layer).get("axes"), header and header.axes)
        if header and "X" in header.sizes and (layer.scale == 1).all():
            sizes = dict.fromkeys("ZYX", header.sizes["X"]) | header.sizes
            return cls(*found, whole, tuple(sizes.items()), header.unit, is_guess=is_guess)
        is_typed = origin.notes(layer).get("is_spacing_typed", False)
        return cls(*found, whole, is_spacing_typed=is_typed, is_guess=is_guess)

    @classmethod
    def of(cls, facts: Facts, image: Image, layers: list[Image]) -> Self:
        """Return the channels, axes, region and pixel size that a work was done with."""
        if origin.shape_of(image) != facts.shape or facts.axes not in origin.possible_axes(image):
            raise InputError(
                f"That work was done on {facts.name}, of shape {facts.shape}, but {image.name} has "
                f"shape {origin.shape_of(image)}. Open that image first."
            )
        source = cls.guess(image, layers)
        named = {layer.name: layer for layer in origin.alike_in_shape(image, layers)}
        if image.name in facts.channels and set(facts.channels) <= set(named):
            source = replace(source, layers=tuple(named[name] for name in facts.channels))
        source = replace(source, axes=facts.axes, region=facts.region, is_guess=False)
        if source.spacing == tuple(facts.spacing.values()) and source.unit == facts.unit:
            return source
        return source.sized(facts.spacing, facts.unit, facts.is_spacing_typed)

    def sized(self, sizes: dict[str, float], unit: str | None, is_typed: bool) -> Self:
        given = tuple(sizes.items())
        return replace(self, given_spacing=given, given_unit=unit, is_spacing_typed=is_typed)

    def describe(self) -> dict[str, Any]:
        """Return the `Facts` that say which pixels these are."""
        image, notes = self.image, origin.notes(self.image)
        letters = [letter for letter in self.axes if letter in "ZYX"]
        return {
            "name": image.name,
            "path": origin.path_of(image),
            "sample": notes.get("sample"),
            "is_upright": notes.get("is_upright", False),
            "channel_axis": notes.get("channel_axis", "auto"),
            "channels": [layer.name for layer in self.layers],
            "channel_names": list(self.channel_names),
            "channel_count": self.channels,
            "shape": self.shape,
            "axes": self.axes,
            "region": self.region,
            "spacing": dict(zip(letters, self.spacing, strict=True)),
            "unit": self.unit,
            "is_spacing_typed": self.is_spacing_typed,
        }

    @property
    def image(self) -> Image:
        return self.layers[0]

    @property
    def is_lazy(self) -> bool:
        return self.image.multiscale or not isinstance(self.image.data, np.ndarray)

    def whole(self) -> Self:
        return replace(self, region=tuple((0, size) for size in self.shape))

    def within(self, window: tuple[slice, ...]) -> Self:
        """Return the source of a window of a frame."""
        region = list(self.region)
        for axis, span in zip(self.along("ZYX"), window, strict=True):
            region[axis] = self.region[axis][0] + span.start, self.region[axis][0] + span.stop
        return replace(self, region=tuple(region))

    @property
    def pixels(self) -> int:
        return prod(self.frame_shape)

    @property
    def channels(self) -> int:
        each = self.shape[self.axes.index("C")] if "C" in self.axes else 1
        return sum(3 if layer.rgb else each for layer in self.layers)

    @property
    def channel_names(self) -> tuple[str, ...]:
        """As the file gives them, by which a model finds its channels."""
        stated = origin.notes(self.image).get("channel_names", {})
        names = tuple(stated.get(layer.name, "") for layer in self.layers)
        return names if any(names) and len(names) == self.channels else ()

    @property
    def layout(self) -> dict[str, Any]:
        """The library's keywords for the arrays that `reader` gives."""
        return {"channel_axis": -1 if self.channels > 1 else None, "spacing": self.spacing}

    def check_size(self) -> None:
        limits.check_size(self.frame_shape, self.channels, 2)
        if self.frames * self.pixels > MAX_PIXELS_IN_ALL_FRAMES:
            raise InputError(
                f"{self.frames:,} frames of shape {self.frame_shape} are too many to paint on: "
                f"the limit is {MAX_PIXELS_IN_ALL_FRAMES:,} pixels in all."
            )

    @property
    def unit(self) -> str:
        unit = self.image.units[self.axes.index("X")]
        return self.given_unit or length_unit(str(unit)) or "px"

    @property
    def spacing(self) -> tuple[float, ...]:
        """The pixel size along each spatial axis, in `unit`."""
        image, given = self.image, dict(self.given_spacing)
        stretch = np.linalg.norm(image.affine.linear_matrix, axis=0) * np.abs(image.scale)
        common = image.units[self.axes.index("X")]
        steps = []
        for axis in self.along("ZYX"):
            step = float(stretch[axis]) * image.units[axis]
            step = step.to(common) if step.is_compatible_with(common) else step
            steps.append(given.get(self.axes[axis], float(f"{step.magnitude:.12g}")))
        return tuple(steps)

    @property
    def spacing_text(self) -> str:
        """The pixel size as `--spacing` takes it."""
        return f"{','.join(map(repr, self.spacing))} {self.unit}"

    def frame_at(self, point: Iterable[float]) -> int:
        if "T" not in self.axes:
            return 0
        time = self.image.world_to_data(tuple(point))[self.axes.index("T")]
        return int(np.clip(round(time), 0, self.frames - 1))

    def reader(self, frame: int | None) -> Callable[[], np.ndarray]:
        """Return a function for any thread, which reads just this frame's region, channels last.

        With None it reads all frames, and has time first.
        """
        arrays = [(origin.finest(layer), layer.rgb) for layer in self.layers]
        read = partial(read_frame, arrays, self.axes, self.region)
        if frame is None and "T" in self.axes:
            return lambda: np.stack([read(at) for at in range(self.frames)])
        return partial(read, frame or 0)

    @property
    def _layer_axes(self) -> list[int]:
        # napari lines layers up by their last axes, so only a first axis can be left out.
        return list(range(1 if self.axes.startswith("C") else 0, len(self.axes)))

    def spread(self, plain: np.ndarray) -> np.ndarray:
        """Return a plain array as a layer's data. All channels share its memory, and its paint."""
        if (axis := self.axes.find("C")) <= 0:
            return plain
        shape, strides = list(plain.shape), list(plain.strides)
        shape.insert(axis, self.shape[axis])
        strides.insert(axis, 0)
        return as_strided(plain, shape, strides)

    def plain(self, data: np.ndarray) -> np.ndarray:
        """Undo `spread`."""
        axis = self.axes.find("C")
        return data if axis <= 0 else np.moveaxis(data, axis, 0)[0]

    def holds(self, data: Any) -> bool:
        """Return whether this is what `spread` gives, and can be painted."""
        axis = self.axes.find("C")
        return (
            isinstance(data, np.ndarray)
            and data.flags.writeable
            and data.shape == self.sizes(self._layer_axes)
            and (axis <= 0 or data.strides[axis] == 0)
        )

    def crop(self, array: Any, name: str) -> Any:
        """Return the plain part of an array that lies on the region or the whole image."""
        shape = tuple(array.shape)
        if shape == self.plain_shape:
            return array
        if shape == self.whole_shape:
            return array[self.window]
        if shape == self.sizes(self._layer_axes):
            return array.max(self.axes.index("C"))
        if shape == self.shape:
            return array[tuple(slice(*span) for span in self.region)].max(self.axes.index("C"))
        raise InputError(
            f"{name} has shape {shape}, but {self.image.name} has shape {self.whole_shape}. "
            "They must match pixel for pixel."
        )

    def initial_mask(self, layer: Layer) -> Any:
        """Return a layer as a plain array, unless it covers a single frame."""
        array = origin.finest(layer)
        return array if tuple(array.shape) == self.frame_shape else self.crop(array, layer.name)

    def placement(self, frame: int = 0) -> dict[str, Any]:
        """Return the layer arguments that put data, which starts at this frame, on the image."""
        image, axes = self.image, self._layer_axes
        whole = CompositeAffine(
            image.scale, image.translate, rotate=image.rotate, shear=image.shear
        )
        parts = zip(self.axes, self.region, strict=True)
        corner = whole([frame if letter == "T" else start for letter, (start, _) in parts])
        own = whole.set_slice(axes)
        return {
            "scale": own.scale,
            "rotate": own.rotate,
            "shear": own.shear,
            "translate": np.asarray(corner)[axes],
            "affine": image.affine.set_slice(axes).affine_matrix,
            "units": tuple(image.units[axis] for axis in axes),
            "axis_labels": tuple(image.axis_labels[axis] for axis in axes),
        }


@dataclass(frozen=True)
class Frames:
    """A series whose frames are read when they are asked for."""

    readers: list[Callable[[], np.ndarray]]

    def __len__(self) -> int:
        return len(self.readers)

    def __getitem__(self, time: int) -> np.ndarray:
        return self.readers[time]()


def read_frame(arrays: list[tuple[Any, bool]], axes: str, region: Region, frame: int) -> np.ndarray:
    """Read a frame's region, channels last, from arrays that each say whether they are RGB."""
    spans = zip(axes, region, strict=True)
    index = tuple(frame if letter == "T" else slice(*span) for letter, span in spans)
    channel = axes.replace("T", "").find("C")
    planes = []
    for array, is_rgb in arrays:
        part = np.asarray(array[index])
        if channel >= 0:
            planes.append(np.moveaxis(part, channel, -1))
        else:
            planes.append(part[..., :3] if is_rgb else part[..., None])
    pixels = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=-1)
    return pixels if pixels.shape[-1] > 1 else pixels[..., 0]
