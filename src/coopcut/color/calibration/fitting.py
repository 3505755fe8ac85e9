"""The three ways to get a colour map: from a chart, a table of pairs, or a reference image."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.progress import Monitor
from coopcut.color.calibration.chart import Chart
from coopcut.color.calibration.patches import fit_patches
from coopcut.color.calibration.spaces import delta_e, from_lab, lab_stages
from coopcut.color.calibration.tables import Pairs
from coopcut.color.maps.linear_map import PiecewiseLinearMap
from coopcut.color.maps.matching import match, summarize
from coopcut.color.pixels import full_scale, sample, with_channels


@dataclass(frozen=True)
class ColorFit:
    """A map, and the colours that it was fitted to.

    Attributes
    ----------
    color_map
        The fitted map.
    names, seen, wanted
        Each colour's name, source and target, as fractions of full intensity.
    centres
        The (row, column) of a chart's patches in its photo.
    """

    color_map: PiecewiseLinearMap
    names: list[str]
    seen: np.ndarray
    wanted: np.ndarray
    centres: np.ndarray | None = None

    @property
    def corrected(self) -> np.ndarray:
        return self.color_map.transform(self.seen)

    @property
    def measure(self) -> str:
        return "ΔE2000" if self.seen.shape[1] == 3 else "error in percent"

    @property
    def errors(self) -> np.ndarray:
        """(2, colours): each colour's `measure` before and after correction."""
        both = np.array([self.seen, self.corrected])
        if self.seen.shape[1] == 3:
            return delta_e(both, self.wanted)
        return 100 * np.linalg.norm(both - self.wanted, axis=-1)

    @property
    def summary(self) -> str:
        before, after = self.errors
        return (
            f"Mean {self.measure} on these colours: {before.mean():.2f} before, "
            f"{after.mean():.2f} after (worst {after.max():.2f}). {self.color_map.summary_}"
        )


def fit_chart(image: ArrayLike, corners: ArrayLike, chart: Chart | str = "classic") -> ColorFit:
    """Fit the map that gives a photographed chart its true colours, or those of another photo.

    Parameters
    ----------
    image
        An RGB photo, (rows, columns, 3).
    corners
        Four (row, column): the outer corners of the corner patches, in any order.
    chart
        A name in `CHARTS`, `Chart.of(values)` or `Chart.from_photo(photo, its_corners)`.

    Returns
    -------
    ColorFit
        The map, with each patch's error before and after.
    """
    chart = Chart.named(chart) if isinstance(chart, str) else chart
    seen, centres = chart.read(image, corners)
    return ColorFit(fit_patches(seen, chart.colors), chart.names, seen, chart.colors, centres)


def fit_table(
    pairs: Pairs, vertices: int | None = None, monitor: Monitor | None = None
) -> ColorFit:
    """Fit a map to pairs of colours. Lab targets are fitted in Lab, and the map gives sRGB.

    Parameters
    ----------
    pairs
        What `read_pairs` returns.
    vertices
        The knots along each axis. By default they are chosen.
    monitor
        Gets the progress, and can cancel.

    Returns
    -------
    ColorFit
        The map, with each pair's error before and after.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*too few to move knots")  # The summary says so.
        fitted = PiecewiseLinearMap(vertices or "auto").fit(pairs.source, pairs.target, monitor)
    fitted.summary_ = f"{pairs.note} {fitted.summary_}".strip()
    if pairs.is_lab:
        fitted.stages_ += lab_stages()
    wanted = from_lab(pairs.target) if pairs.is_lab else pairs.target
    return ColorFit(fitted, [str(row + 1) for row in range(len(wanted))], pairs.source, wanted)


def fit_reference(image: ArrayLike, reference: ArrayLike) -> PiecewiseLinearMap:
    """Fit the map that gives an image the colours of a reference.

    Parameters
    ----------
    image, reference
        Channels-last images of the same kinds of thing. They need not be aligned.

    Returns
    -------
    PiecewiseLinearMap
        A map of fractions of full intensity.
    """
    reference = np.asarray(reference)
    image = with_channels(image, reference.shape[-1], "reference")
    palette = summarize(sample(reference) / full_scale(reference))
    stages = match(sample(image) / full_scale(image), palette)
    return PiecewiseLinearMap.of_stages(stages, "Matched to a reference image.")
