"""What every colour map can do."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.progress import Monitor
from coopcut.color.pixels import Pointwise, map_pixels


class ColorMap(ABC):
    """A map from colours to colours: a `PiecewiseLinearMap` or a `Cube`.

    Attributes
    ----------
    full_scale_
        The value of full intensity in the units of `transform`.
    """

    full_scale_: float = 1.0

    @property
    @abstractmethod
    def channels(self) -> int:
        """The number of channels that it maps."""

    @abstractmethod
    def transform(self, X: ArrayLike) -> np.ndarray:
        """Map colours (..., channels), given in the map's own units.

        Parameters
        ----------
        X : (..., channels)

        Returns
        -------
        (..., channels) floats
        """

    @abstractmethod
    def steps_for(self, image: np.ndarray) -> list[Pointwise]:
        """Return the map as steps that work in this image's intensity units.

        Parameters
        ----------
        image : (..., channels)
            The image, or a sample of it.

        Returns
        -------
        list of functions
            To apply in turn to rows of colours.
        """

    @abstractmethod
    def inverted(self) -> "ColorMap":
        """Return the map that undoes this one."""

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that store it."""

    def apply(self, image: ArrayLike, monitor: Monitor | None = None) -> np.ndarray:
        """Correct an image.

        Parameters
        ----------
        image
            (..., channels), of any real type.
        monitor
            Gets the progress, and can cancel.

        Returns
        -------
        numpy.ndarray
            The corrected image, in its own type and intensity units.
        """
        image = np.asarray(image)
        return map_pixels(self.steps_for(image), image, image.dtype, monitor)
