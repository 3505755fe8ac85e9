"""The keywords that `segment_file` and its kin share, typed so that an editor can complete them."""

from typing import TYPE_CHECKING

import numpy as np

from coopcut._shared.files import PathLike
from coopcut.io.cases import CaseOptions
from coopcut.settings import SettingValues

if TYPE_CHECKING:
    from coopcut.color import ColorMap
    from coopcut.learning.model import Model


class TrainOptions(CaseOptions, SettingValues, total=False):
    """How to read files, how to correct their colours, and any setting."""

    color_map: "ColorMap | None"
    reference: np.ndarray | None


class SegmentOptions(TrainOptions, total=False):
    """Those, and what may stand in for strokes."""

    model: "Model | PathLike | None"
    box: tuple[slice, ...] | None
