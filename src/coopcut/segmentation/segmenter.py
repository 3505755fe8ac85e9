"""Segmentation of one image: `segment` for one go, and `Segmenter` for strokes that change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coopcut._numerics.grid import UNPOOLED
from coopcut._shared import limits
from coopcut._shared.cache import Cache
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.cut import make_solver
from coopcut.inputs.frame import Frame
from coopcut.inputs.labels import MAX_GROUPS, LabelMeaning
from coopcut.inputs.layout import Layout, LazyArray, as_array
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.inputs.prompts import Box, Prompts
from coopcut.inputs.raw_image import RawImage, make_correction
from coopcut.learning.acquisition import Capture
from coopcut.learning.applying import adapted, check_settings, own_scale
from coopcut.learning.model import Model
from coopcut.learning.novelty_detector import Unfamiliarity
from coopcut.measure.classes import Classes
from coopcut.segmentation.components import bridging_reach, drop_unseeded_components
from coopcut.segmentation.explanation import Explanation
from coopcut.segmentation.labels import finish_labels
from coopcut.segmentation.minimization import obeying
from coopcut.segmentation.novelty import Novelty
from coopcut.segmentation.pipeline import (
    Segmentation,
    build_unary,
    merge_like_labels,
    prepare_image,
    run_pipeline,
)
from coopcut.segmentation.preview import preview_indices
from coopcut.settings import FINISHING_SETTINGS, Settings
from coopcut.unary.choose import UnaryRecipe

if TYPE_CHECKING:
    from coopcut.color import ColorMap


class Segmenter:
    """Segments one image again and again, keeping all that the strokes do not change.

    Nothing is computed before the first `update` or `preview`. The image must not change
    afterwards, and one thread at a time may use this.

    Parameters
    ----------
    image, channel_axis, spacing, unit, channel_names, model, color_map, reference, **settings
        As for `segment`.

    Attributes
    ----------
    settings : Settings
    classes : coopcut.measure.Classes or None
        Where the last update had several classes, that of each object.
    notes : tuple of str
        What the last update assumed about the labels, and how many objects it dropped.

    Examples
    --------
    >>> from coopcut.samples import beetle
    >>> sample = beetle()
    >>> segmenter = Segmenter(sample.image)
    >>> ours = segmenter.update(sample.scribbles)
    >>> segmenter.configure(method="graphcut")
    >>> plain = segmenter.update(sample.scribbles)
    >>> bool(np.count_nonzero(plain) < np.count_nonzero(ours))
    True
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        channel_axis: int | None = None,
        spacing: Sequence[float] | None = None,
        unit: str | None = None,
        channel_names: Sequence[str] = (),
        model: Model | None = None,
        color_map: "ColorMap | None" = None,
        reference: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(model, Model | None):
            raise InputError(f"model must be a Model, not {model!r}. Read one with Model.load.")
        self.model = model
        self.settings = model.settings if model else Settings()
        self.configure(**settings)
        self._array, self._channel_axis, self._spacing = as_array(image), channel_axis, spacing
        self._unit, self._channel_names = unit, channel_names
        self._adapted = model  # The model as it is fitted to `_raw`.
        taught = model.correction if model else None
        self._correction = make_correction(color_map, reference, taught)
        self._cache = Cache()
        self._raw: RawImage | None = None
        self._found_frame: Frame | None = None
        self._frame = Frame()  # What was cut off `_raw`.
        self._layout: Layout | None = None
        self._last: Segmentation | None = None
        self._asked: object = None  # All that `_last` depends on.
        self._labels_that_fit = 0
        self.classes: Classes | None = None
        self.notes: tuple[str, ...] = ()

    @property
    def left_out(self) -> int:
        """How many pieces like the objects the last update left out, for want of a stroke."""
        return self._last.left_out if self._last else 0

    @property
    def label_meaning(self) -> LabelMeaning:
        """Whether the last update took the labels for classes or instances, and a sentence."""
        return self._last.prompts.meaning if self._last else LabelMeaning()

    @property
    def uncertainty(self) -> float | None:
        """The share of the last mask that the unary term itself expects to be wrong (1 − IoU)."""
        return self._last.uncertainty if self._last else None

    @property
    def energy(self) -> float:
        """The energy of the last update's cut, before any pieces were left out."""
        return self._last.cut.energy if self._last else float("nan")

    def __copy__(self) -> Self:
        """Return a segmenter for another thread. It shares the work so far, but for the solver."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _cache=self._cache.without(make_solver))
        return twin

    def configure(self, **settings: Any) -> None:
        """Change some fields of `Settings`. Only what depends on them is computed again.

        Parameters
        ----------
        **settings
            The fields to change.
        """
        changed = self.settings.replace(**settings)
        if self.model:
            check_settings(self.model, changed)
        self.settings = changed

    def update(
        self,
        scribbles: ArrayLike | None = None,
        *,
        box: Box | None = None,
        initial: ArrayLike | None = None,
        locked: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray:
        """Return what `segment` would for these prompts, whatever was asked before.

        Parameters
        ----------
        scribbles, box, initial, locked, monitor
            As for `segment`.

        Returns
        -------
        labels : ([planes,] rows, columns) unsigned integers
        """
        if locked is not None:
            if box is not None or initial is not None:
                raise InputError("A locked mask is corrected by strokes alone. Leave out the rest.")
            return self._correct(scribbles, as_array(locked), monitor or Monitor())
        raw, prompts = self._check(scribbles, box, initial)
        monitor = monitor or Monitor()
        asked = prompts, self.settings.model_dump(exclude=FINISHING_SETTINGS)
        if self._last is None or asked != self._asked:
            self._last, self._asked = self._segment(raw, prompts, monitor), asked
        last = self._last
        given = last.indices, last.image, last.prompts, last.prediction
        finished = finish_labels(*given, self.settings, self._cache)
        self.classes, self.notes = finished.classes, finished.notes
        return self._frame.pad(finished.mask.reshape(raw.layout.shape))

    def preview(
        self,
        scribbles: ArrayLike | None = None,
        *,
        box: Box | None = None,
        initial: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray | None:
        """Return a rough version of `update` for a large image. `update` then reuses the work.

        Parameters
        ----------
        scribbles, box, initial, monitor
            As for `segment`.

        Returns
        -------
        labels : ([planes,] rows, columns) unsigned integers, or None
            None where `update` is about as quick.
        """
        monitor, (raw, prompts) = monitor or Monitor(), self._check(scribbles, box, initial)
        if not UnaryRecipe.of(self.settings, self.model).is_painted:
            return None
        image = prepare_image(raw, prompts, self.settings, self.model, self._cache, monitor)
        if pooling_factors(image.grid) == UNPOOLED:
            return None
        kinds = merge_like_labels(image, prompts, self.settings, self.model)
        unary = build_unary(image, kinds, self.settings, self.model, self._cache, monitor)
        if (indices := preview_indices(unary, kinds, self._last)) is None:
            return None
        indices, _ = drop_unseeded_components(
            indices, bridging_reach(image.grid), kinds, self.settings
        )
        labels = finish_labels(indices, image, kinds, None, self.settings, Cache()).mask
        return self._frame.pad(labels.reshape(raw.layout.shape))

    def explain(self) -> Explanation:
        """Return the terms behind the last update."""
        if not (self._last and self._raw):
            raise InputError("There is nothing to explain before the first update.")
        return Explanation.of(self._last, self._raw.layout.shape).framed(self._frame)

    def novelty(self) -> Novelty:
        """Return where the last update's strokes say little, and a place for the next one."""
        if not (self._last and self._raw):
            raise InputError("There is no novelty before the first update.")
        return Novelty.of(self._last, self.model, self._raw.layout.shape).framed(self._frame)

    def unfamiliarity(self) -> Unfamiliarity | None:
        """Return how unlike the model's training images this one is, or None if it had none."""
        if not (self.model and self.model.novelty_detector):
            return None
        if self._last:
            image = self._last.image
        else:
            raw, prompts = self._check(None, None, None)
            image = prepare_image(raw, prompts, self.settings, self.model, self._cache, Monitor())
        return self.model.novelty_detector.judge(image.colors, own_scale(self.model, image))

    def _segment(self, raw: RawImage, prompts: Prompts, monitor: Monitor) -> Segmentation:
        """Run the pipeline. A model's mask does not heed strokes, which then correct it."""
        model, settings = self._adapted, self.settings
        if not (model and model.term and prompts.seeds.any()):
            return run_pipeline(raw, prompts, settings, model, self._cache, monitor)
        from coopcut.segmentation.lock.on_models import corrected_by_strokes  # It imports SciPy.

        unpainted = prompts.without_strokes(model.objects, model.has_background)
        result = run_pipeline(raw, unpainted, settings, model, self._cache, monitor.part(0, 0.8))
        given = model.objects, prompts, raw.array, raw.layout, settings, monitor.part(0.8, 1)
        indices = obeying(corrected_by_strokes(result.cut.indices, *given), prompts)
        reach = bridging_reach(raw.layout.grid)
        indices, dropped = drop_unseeded_components(indices, reach, prompts, settings)
        return replace(result, prompts=prompts, indices=indices, dropped=dropped)

    def _correct(
        self, scribbles: ArrayLike | None, locked: LazyArray, monitor: Monitor
    ) -> np.ndarray:
        from coopcut.segmentation.lock.correction import correct_locked  # It imports SciPy.

        layout = Layout.of(self._array, self._channel_axis, self._spacing, len(locked.shape))
        layout.check_fits("locked mask", locked)
        if scribbles is not None:
            layout.check_fits("scribbles", as_array(scribbles))
        self._last, self.classes, self.notes = None, None, ()
        return correct_locked(self._array, layout, scribbles, locked, self.settings, monitor)

    def _check(
        self, scribbles: ArrayLike | None, box: Box | None, initial: ArrayLike | None
    ) -> tuple[RawImage, Prompts]:
        """Check everything that shapes and strokes can show, before the image is read."""
        given, model = {"scribbles": scribbles, "initial mask": initial}, self.model
        arrays = {name: as_array(array) for name, array in given.items() if array is not None}
        ndims = [len(array.shape) for array in arrays.values()]
        ndims += [len(box)] if isinstance(box, tuple | list) else []
        ndims += [model.ndim] if model else []
        layout = Layout.of(self._array, self._channel_axis, self._spacing, next(iter(ndims), None))
        capture = Capture.of(layout, self._spacing, self._unit, self._channel_names)
        fitted, channels = adapted(model, layout, capture) if model else (None, None)
        self._check_size(layout, 2)
        for name, array in arrays.items():
            layout.check_fits(name, array)
        if model and not model.term and box is None and not arrays:
            raise InputError(
                "This model knows only shapes. Give strokes, a box or an initial mask too."
            )
        taught = (model.objects, model.has_background) if model else ((), False)
        prompts = Prompts.of(layout, scribbles, box, initial, self.settings.background, *taught)
        # Many labels that number objects are merged into a few kinds.
        is_merged = UnaryRecipe.of(self.settings, model).is_painted and prompts.has_background
        most = MAX_GROUPS + 1 if is_merged else prompts.label_count
        self._check_size(layout, min(prompts.label_count, most))
        frame = self._frame_to_cut(layout, prompts)
        if self._raw is None or (self._layout, self._frame) != (layout, frame):
            self._raw = RawImage(self._array, layout, self._correction, channels).without(frame)
            self._adapted = fitted
            self._layout, self._frame, self._last = layout, frame, None
        return self._raw, prompts.within(frame.inner(layout.grid.shape)) if frame else prompts

    def _frame_to_cut(self, layout: Layout, prompts: Prompts) -> Frame:
        """Return any plain frame that would mislead the networks."""
        uses_networks = UnaryRecipe.of(self.settings, self.model).uses_networks
        if not (uses_networks and prompts.has_background and len(layout.shape) == 2):
            return Frame()
        if self._found_frame is None:
            self._array = np.asarray(self._array)  # A lazy image is read only once.
            self._found_frame = Frame.of(layout.channels_last(self._array))
        frame = self._found_frame
        return frame if frame and frame.may_be_cut(prompts) else Frame()

    def _check_size(self, layout: Layout, labels: int) -> None:
        # Once the caches hold their memory, the same job would no longer seem to fit.
        if labels > self._labels_that_fit:
            limits.check_size(layout.shape, layout.channels, labels)
            self._labels_that_fit = labels


def segment(
    image: ArrayLike,
    scribbles: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    channel_names: Sequence[str] = (),
    box: Box | None = None,
    initial: ArrayLike | None = None,
    locked: ArrayLike | None = None,
    model: Model | None = None,
    color_map: "ColorMap | None" = None,
    reference: ArrayLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> np.ndarray:
    """Segment an image or volume from a few strokes, keeping thin parts.

    Parameters
    ----------
    image : ([planes,] rows, columns), with or without a channel axis
        Any real dtype and any number of channels. Rescaling it does not change the mask.
    scribbles : ([planes,] rows, columns) integers
        0 is unlabelled, 1 background, and 2 and up are objects.
    channel_axis
        The image's axis of channels. A last axis of 3 or 4 that the strokes lack is found itself.
    spacing
        The size of a pixel along each axis, in any one unit.
    unit, channel_names
        That unit, such as "µm", and each channel's name. A model resamples an image whose pixels
        differ from those that it was taught on, and matches channels by their names.
    box
        One slice for each axis, as in `numpy.s_[10:80, 20:90]`. The object lies within it.
    initial
        A mask, label image or probability map from elsewhere, to be refined.
    locked
        A mask to keep. Each stroke that it disobeys changes the connected region of disagreement
        that the stroke touches, and nothing else. Pass the result back with the next stroke.
    model
        From `coopcut.train`. It needs no strokes, and any that are given are local corrections.
        One that knows only shapes needs strokes, a box or an initial mask.
    color_map, reference
        A map from `coopcut.color`, and a channels-last image whose colours to match.
    monitor
        Receives progress, and can cancel.
    **settings
        Any field of `coopcut.Settings`, such as `smoothness`, `thin_parts`, `find="alike"`,
        `method="graphcut"`, `preset="paper"` or `background=None`.

    Returns
    -------
    labels : ([planes,] rows, columns) unsigned integers
        0 is background, and objects keep their strokes' values. Scribbled pixels keep their label.
        With `split=True`, each object has a number of its own instead.

    Notes
    -----
    With Γ the edges that lead out of an object and S₀…S_K the edge groups, the mask minimises

        E(x) = Σₚ unaryₚ(xₚ) + λ·[ w(Γ∩S₀) + Σₖ g(w(Γ∩Sₖ)) ].

    A graph cut has g(t) = t, and shrinks thin parts away. Here g is concave, so a long boundary
    within one group is cheap. See `minimize`.

    References
    ----------
    .. [1] S. Jegelka and J. Bilmes, "Submodularity beyond submodular energies: coupling edges in
       graph cuts", CVPR 2011.

    Examples
    --------
    >>> from coopcut.samples import beetle
    >>> sample = beetle()
    >>> labels = segment(sample.image, sample.scribbles)
    >>> np.unique(labels)
    array([0, 2], dtype=uint8)
    """
    segmenter = Segmenter(
        image,
        channel_axis=channel_axis,
        spacing=spacing,
        unit=unit,
        channel_names=channel_names,
        model=model,
        color_map=color_map,
        reference=reference,
        **settings,
    )
    return segmenter.update(scribbles, box=box, initial=initial, locked=locked, monitor=monitor)
