"""What is known of the objects besides the strokes' colours."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from coopcut.settings import Settings
from coopcut.unary.appearance.base import Appearance, sample_of
from coopcut.unary.fusion.evidence import Coloring
from coopcut.unary.fusion.overview import Overview
from coopcut.unary.seeds import Seeds

if TYPE_CHECKING:
    from coopcut.unary.shape.prior import ShapePrior

MODELS_OF_TEXTURE = ("kernel-pca", "gibbs")
TEXTURE_GAIN = 0.1  # The fusion has seen the colours and the texture already, though not jointly.


@dataclass(frozen=True)
class Priors:
    """`unary` names the appearance model, and `sam` the network's weights if it is used."""

    unary: str = "mixture"
    sam: str | None = None
    shapes: "ShapePrior | None" = None

    @classmethod
    def of(cls, settings: Settings, shapes: "ShapePrior | None" = None) -> Self:
        return cls(
            settings.unary,
            settings.sam_model if settings.unary == "sam" else None,
            shapes,
        )


def texture_odds(overview: Overview, seeds: Seeds, model: type[Appearance]) -> np.ndarray:
    """Return log-odds on the overview, from joint densities of colour and roughness."""
    planes = np.concatenate([overview.coarse.colors, 1 + overview.roughness[None] / 8])
    own, rest = (sample_of(planes, overview.pooled(it) > 0) for it in (seeds.own, seeds.rest))
    odds = Coloring.fit(model, own, rest).evidence("odds", planes)["odds"]
    return overview.unpooled(TEXTURE_GAIN * odds)
