"""The colour correction that runs before segmentation, and is stored inside a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut.color.cube import Cube
from coopcut.color.matching import Palette, match, summarize
from coopcut.color.pixels import Pointwise, map_pixels, with_channels
from coopcut.color.pixels import sample as sample_of

if TYPE_CHECKING:
    from coopcut.color.linear_map import PiecewiseLinearMap


class Correction:
    """Apply a colour map, then match the result to a reference. Either may be left out.

    Parameters
    ----------
    color_map
        A fitted `PiecewiseLinearMap`, or what `load_map` returns.
    reference
        A channels-last image whose colours every image is given. Only a summary is kept.
    """

    def __init__(
        self, color_map: PiecewiseLinearMap | Cube | None = None, reference: ArrayLike | None = None
    ) -> None:
        if color_map is not None and not hasattr(color_map, "steps_for"):
            raise InputError(
                f"A colour map cannot be a {type(color_map).__name__}. "
                "Fit a PiecewiseLinearMap, or read a file with coopcut.color.load_map."
            )
        self.color_map = color_map
        self._palette = None if reference is None else summarize(np.asarray(reference))

    def apply(self, image: ArrayLike) -> np.ndarray:
        """Return a channels-last image corrected, as float32 and unclipped.

        Its intensity units are the reference's if there is one, and otherwise its own.
        """
        image = np.asarray(image)
        return self.fitted_to(image)(image)

    def fitted_to(self, sample: ArrayLike) -> Callable[[ArrayLike], np.ndarray]:
        """Return the correction for the image that `sample` came from, to apply to any part."""
        sample = np.asarray(sample)
        steps: list[Pointwise] = [] if self.color_map is None else self.color_map.steps_for(sample)
        if self._palette is not None:
            with_channels(sample, len(self._palette.quantiles), "reference")
            steps = [*steps, *match(map_pixels(steps, sample_of(sample), float), self._palette)]
        channels = sample.shape[-1]

        def correct(part: ArrayLike) -> np.ndarray:
            return map_pixels(steps, with_channels(part, channels, "correction"), np.float32)

        return correct

    def to_arrays(self) -> dict[str, np.ndarray]:
        stored = {} if self.color_map is None else self.color_map.to_arrays()
        arrays = {f"map_{name}": array for name, array in stored.items()}
        palette = {} if self._palette is None else self._palette._asdict()
        return arrays | {f"reference_{name}": array for name, array in palette.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        stored = {name[4:]: array for name, array in arrays.items() if name.startswith("map_")}
        correction = cls(map_from_arrays(stored) if stored else None)
        if "reference_quantiles" in arrays:
            correction._palette = Palette(*(arrays[f"reference_{it}"] for it in Palette._fields))
        return correction


def map_from_arrays(arrays: Mapping[str, np.ndarray]) -> PiecewiseLinearMap | Cube:
    """Return the colour map whose `to_arrays` gave these."""
    try:
        if "table" in arrays:
            return Cube(arrays["table"], arrays["domain"])
        from coopcut.color.linear_map import PiecewiseLinearMap

        return PiecewiseLinearMap.from_arrays(arrays)
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(f"The stored colour map is damaged ({error}). Fit it again.") from None
