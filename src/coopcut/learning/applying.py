"""Fitting a model to the image and the settings that it is applied with, or refusing them."""

from dataclasses import replace

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.wording import counted
from coopcut.boundary import EdgeModel
from coopcut.inputs.intensity import IntensityScale, TaughtScale
from coopcut.inputs.layout import Layout
from coopcut.inputs.prepared_image import PreparedImage
from coopcut.learning.acquisition import Capture
from coopcut.learning.model import Model
from coopcut.settings import Settings
from coopcut.unary.taught import TaughtTerm


def adapted(model: Model, layout: Layout, capture: Capture) -> tuple[Model, tuple[int, ...] | None]:
    """Return the model for this image's pixel size, and the channels that it wants, if not all."""

    def kind(ndim: int, channels: int) -> str:
        return f"{ndim}-D with {counted(channels, 'channel')}"

    if model.channels is None:
        if layout.grid.ndim != model.ndim:
            raise InputError(
                f"The model's shapes are {model.ndim}-D, but this image is "
                f"{layout.grid.ndim}-D. Check the channel axis, or train on other shapes."
            )
        return model, None
    order = model.acquisition.channel_order(capture)
    if (layout.grid.ndim, len(order) if order else layout.channels) != (model.ndim, model.channels):
        raise InputError(
            f"The model was trained on images that are {kind(model.ndim, model.channels)}, but "
            f"this one is {kind(layout.grid.ndim, layout.channels)}. Check the channel axis, "
            "or train a model on images like this one."
        )
    zoom = model.acquisition.zoom_for(capture, can_resample=isinstance(model.scale, TaughtScale))
    if zoom != 1 and isinstance(model.term, TaughtTerm):
        model = replace(model, term=replace(model.term, zoom=zoom))
    return model, order


def taught_scale(model: Model | None, ends: np.ndarray) -> IntensityScale | None:
    """Return the scale that any model gives an image with these raw (end, edge, channel) values."""
    scale = model.scale if model else None
    if isinstance(scale, TaughtScale):
        return scale.for_image(ends)
    if model and scale:
        model.acquisition.check_intensities(ends, scale)
    return scale


def own_scale(model: Model | None, image: PreparedImage) -> IntensityScale | None:
    """Return an image's scale, if a model has made it for that image alone."""
    return image.scale if model and isinstance(model.scale, TaughtScale) else None


def taught_edges(model: Model | None, settings: Settings) -> EdgeModel | None:
    """Return any model's edge groups, unless these settings ask for others."""
    if model is None:
        return None
    taught = model.settings.groups, model.settings.grouping
    return model.edge_model if (settings.groups, settings.grouping) == taught else None


def check_settings(model: Model, settings: Settings) -> None:
    """Refuse a change to any of the model's `taught_settings`."""
    for name in model.taught_settings:
        if getattr(settings, name) != (taught := getattr(model.settings, name)):
            raise InputError(
                f"The model was trained with {name}={taught!r}. Train it again to change that."
            )
