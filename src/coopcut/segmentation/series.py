"""A time series, frame by frame: the frames that have strokes teach the others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout
from coopcut.inputs.prompts import Box
from coopcut.inputs.raw_image import make_correction
from coopcut.learning.model import Model
from coopcut.segmentation.following import follow_objects
from coopcut.segmentation.segmenter import Segmenter

if TYPE_CHECKING:
    from coopcut.color import ColorMap
    from coopcut.learning.novelty_detector import Unfamiliarity

TRAINING_SHARE = 0.2  # Of the progress bar.


def segment_series(
    frames: np.ndarray,
    scribbles: np.ndarray | None,
    *,
    box: Box | None,
    initial: np.ndarray | None,
    model: Model | None,
    channel_axis: int | None,
    spacing: Sequence[float] | None,
    color_map: "ColorMap | None",
    reference: ArrayLike | None,
    monitor: Monitor,
    **settings: Any,
) -> tuple[np.ndarray, "Unfamiliarity | None"]:
    """Return every frame's labels, and the least familiar frame's verdict.

    The arguments are those of `segment`. The arrays have time first, and `channel_axis` is a
    frame's. Unless `find` is given, strokes find everything alike.
    """
    from coopcut.learning.training import Example, fit_model  # It imports scikit-learn.

    if initial is not None and not initial.any():
        raise InputError("The initial mask is empty in every frame, so there is nothing to refine.")
    corrections = scribbles
    if scribbles is not None and not (model and model.term):
        examples = [
            Example(frame, strokes, channel_axis, spacing, box)
            for frame, strokes in zip(frames, scribbles, strict=True)
            if strokes.any()
        ]
        if not examples:
            raise InputError("No frame has strokes. Paint on one.")
        taught = fit_model(
            examples,
            are_masks=False,
            shapes=None,
            correction=make_correction(color_map, reference),
            changes=settings | ({"shape_model": model.settings.shape_model} if model else {}),
            monitor=monitor.part(0, TRAINING_SHARE),
        )
        model = replace(taught, shapes=model.shapes) if model else taught
        monitor = monitor.part(TRAINING_SHARE, 1)
        # Labels that were merged into a kind have taught the model, and are no new objects.
        corrections = scribbles * np.isin(
            scribbles, [*model.objects, model.settings.background or 0]
        )

    masks, verdicts = [], []
    for time, frame in enumerate(frames):
        count = len(frames)
        within = monitor.part(time / count, (time + 1) / count, f"Frame {time + 1} of {count}")
        strokes, first_mask = _unless_empty(corrections, time), _unless_empty(initial, time)
        if initial is not None and first_mask is None and not (model and model.term):
            masks.append(np.zeros(initial.shape[1:], np.uint8))  # The object has left this frame.
            continue
        segmenter = Segmenter(
            frame,
            channel_axis=channel_axis,
            spacing=spacing,
            model=model,
            color_map=color_map,
            reference=reference,
            **settings if scribbles is None else settings | {"find": "alike"},
        )
        masks.append(segmenter.update(strokes, box=box, initial=first_mask, monitor=within))
        verdicts.append(segmenter.unfamiliarity())
    labels, verdict = np.stack(masks), max(filter(None, verdicts), default=None)
    if scribbles is None or model is None:
        return labels, verdict
    chosen = model.settings.replace(**settings)
    dabs = np.where(scribbles == chosen.background, 0, scribbles)
    divides = not chosen.split and bool(np.any(corrections != scribbles))
    if dabs.any() and (divides or (chosen.find == "scribbled" and model.has_background)):
        layout = Layout.of(frames[0], channel_axis, spacing, scribbles.ndim - 1)
        labels = follow_objects(labels, dabs, frames, layout, chosen, divides)
    return labels, verdict


def _unless_empty(series: np.ndarray | None, time: int) -> np.ndarray | None:
    return series[time] if series is not None and series[time].any() else None
