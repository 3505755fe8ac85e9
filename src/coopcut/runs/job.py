"""From one image's files to its mask. Single, folder and cluster runs all come through here."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

import coopcut
from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError, ResultWarning
from coopcut._shared.files import PathLike
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.io.axes import ChannelAxis
from coopcut.io.cases import Orientation
from coopcut.io.conventions import BACKGROUND, ObjectIs, check_has_background
from coopcut.io.folders import pair_image
from coopcut.io.formats.channels import ChannelNames
from coopcut.io.formats.slices import Stack
from coopcut.io.units import Spacing
from coopcut.io.writing import check_mask_name
from coopcut.measure.classes import Classes, classes_path, read_classes, renamed, replace_classes
from coopcut.measure.export.names import MEASURED_KINDS, export_name
from coopcut.runs.measure_request import MeasureRequest, is_own_region
from coopcut.runs.options import SegmentOptions
from coopcut.settings import Settings

if TYPE_CHECKING:
    from coopcut.color import ColorMap
    from coopcut.learning.model import Model
    from coopcut.learning.novelty_detector import Unfamiliarity


@dataclass(frozen=True, eq=False)
class Segmented:
    """The result for one image.

    Attributes
    ----------
    labels, image
        The mask, and the image as it was read.
    left_out
        How many pieces were left out for want of a stroke.
    unfamiliarity
        How unlike a model's training images the image is.
    notes
        A sentence for each assumption about the files or the labels, and for what was dropped.
    is_split
        Whether each object has a number of its own.
    exports
        The other files that were written.
    classes
        What the labels stand for, where there are several classes.
    uncertainty
        The share of the mask that the unary term expects to be wrong.
    """

    labels: np.ndarray
    image: io.Image
    left_out: int
    unfamiliarity: "Unfamiliarity | None" = None
    notes: tuple[str, ...] = ()
    is_split: bool = False
    exports: tuple[Path, ...] = ()
    classes: Classes | None = None
    uncertainty: float | None = None


@dataclass(frozen=True, eq=False)
class Job:
    """All that the images of a run share."""

    model: "Model | None" = None
    box: tuple[slice, ...] | None = None
    color_map: "ColorMap | None" = None
    reference: np.ndarray | None = None
    channel_axis: ChannelAxis = "auto"
    spacing: Spacing | None = None
    orientation: Orientation = None
    scene: str | int | None = None
    stack: Stack | None = None
    channels: ChannelNames = None
    object_is: ObjectIs = None
    settings: dict[str, Any] = field(default_factory=dict)
    measuring: MeasureRequest = field(default_factory=MeasureRequest)

    @classmethod
    def of(cls, out: PathLike = "mask", /, **options: Any) -> Self:
        """Sort a caller's keywords into fields and settings. A model may be given as a path."""
        # With a row for each object of a class, only the table knows which parts go with it.
        in_mask = "drop_border" in options and options.get("per") is None
        dropping = {"drop_border": options["drop_border"]} if in_mask else {}
        if in_mask and not is_own_region(options.get("region")):
            del options["drop_border"]  # Otherwise the table drops what the region cuts off too.
        measuring = MeasureRequest.take(options, out)
        names = [
            member.name for member in fields(cls) if member.name not in ("settings", "measuring")
        ]
        own = {name: options.pop(name) for name in names if name in options}
        if isinstance(own.get("model"), str | os.PathLike):
            own["model"] = coopcut.Model.load(own["model"])
        job = cls(**own, settings=options | dropping, measuring=measuring)
        settings = job.full_settings()
        if job.model is not None:
            from coopcut.learning.applying import check_settings  # It imports numba.

            check_settings(job.model, settings)
        return job

    def full_settings(self) -> Settings:
        if self.model is None:
            return Settings.of(**self.settings)
        return self.model.settings.replace(**self.settings)

    def check_guided(
        self, scribbles: PathLike | None, initial: PathLike | None, locked: PathLike | None
    ) -> None:
        """Refuse a job that does not say what to segment, or that names a class it cannot have."""
        if locked is None:  # A locked mask may bring names of its own.
            self.measuring.check_class_is_named()
        is_prompted = any(guide is not None for guide in (self.box, scribbles, initial, locked))
        if not is_prompted and self.model is not None and self.model.term is None:
            raise InputError(
                "This model knows only shapes. Give --scribbles, --box or --initial too."
            )
        if not is_prompted and self.model is None:
            raise InputError(
                "Nothing says what to segment. Give --scribbles, --model, --box or --initial."
            )

    def read(self, pair: io.Pair) -> io.Case:
        shape, channels = io.image_size(pair.image, self.channel_axis, self.stack)
        try:
            limits.check_size(shape, channels, 2)
        except InputError as error:
            raise InputError(f"{pair.image}: {error}") from None
        partners: dict[str, Any] = pair.partners
        return io.read_case(
            pair.image,
            **partners,
            channel_axis=self.channel_axis,
            spacing=self.spacing,
            orientation=self.orientation,
            stack=self.stack,
            object_is=self.chosen_objects,
        )

    @property
    def chosen_objects(self) -> ObjectIs:
        """Where the user has moved or removed the background label, numbers stand as they are."""
        is_usual = self.full_settings().background == BACKGROUND
        return self.object_is if is_usual or self.object_is is not None else "all"

    def check_strokes(self, labels: list[int], name: object) -> None:
        """Refuse strokes of these labels if nothing else says where the background is."""
        if self.model is None and self.box is None and self.chosen_objects != "all":
            check_has_background(labels, name)

    def memory_needed(self, pair: io.Pair) -> int:
        try:
            shape, channels = io.image_size(pair.image, self.channel_axis, self.stack)
        except InputError:
            return 0  # Its worker will say what is wrong.
        # The labels are not known before the strokes are read, so this allows for a few.
        return limits.memory_needed(shape, channels, 3)

    def segment(self, pair: io.Pair, monitor: Monitor) -> Segmented:
        result = self._segment(pair, monitor)
        labels, is_decided = labels_in(result.labels), "mask" not in pair.partners
        return replace(result, classes=self.classes_for(result.classes, labels, is_decided))

    def classes_for(
        self, found: Classes | None, labels: list[int], is_decided: bool = False
    ) -> Classes | None:
        """Return a mask's classes, with the user's names for them.

        Unless segmenting has decided, the several labels of a mask that is not split are classes.
        """
        names, is_split = self.measuring.options.class_names, self.full_settings().split
        if found is None and is_split and names:
            found = Classes(dict.fromkeys(labels, min(names)))
        elif found is None and not (is_split or is_decided) and len(labels) > 1:
            found = Classes()
        return renamed(found, names)

    def _segment(self, pair: io.Pair, monitor: Monitor) -> Segmented:
        if not pair.partners and self.model is None and self.box is None:
            raise InputError(f"No strokes have the stem of {pair.name}. Add some, or use --model.")
        # A locked mask keeps its numbers, so no reading of it is guessed.
        as_is = "mask" in pair.partners and self.object_is is None
        case = (replace(self, object_is="all") if as_is else self).read(pair)
        image = case.image
        if case.scribbles is not None and case.initial is None and case.mask is None:
            self.check_strokes(labels_in(case.scribbles), pair.partners["scribbles"])
        colors: dict[str, Any] = {"color_map": self.color_map, "reference": self.reference}
        options, is_split = layout_of(image) | colors | self.settings, self.full_settings().split
        if case.mask is not None:
            labels = self._corrected(case, options, monitor)
            known = read_classes(pair.partners["mask"])
            return Segmented(labels, image, 0, None, case.notes, is_split, classes=known)
        if image.time_axis is not None:
            from coopcut.series import segment_series  # It imports numba.

            series = segment_series(
                image.data,
                case.scribbles,
                box=self.box,
                initial=case.initial,
                model=self.model,
                monitor=monitor,
                **options,
            )
            labels, verdict = series.labels, series.unfamiliarity
            notes = (*case.notes, *series.notes)
            return Segmented(labels, image, 0, verdict, notes, is_split, classes=series.classes)
        segmenter = coopcut.Segmenter(image.data, model=self.model, **options)
        labels = segmenter.update(
            case.scribbles, box=self.box, initial=case.initial, monitor=monitor
        )
        verdict, is_split = segmenter.unfamiliarity(), segmenter.settings.split
        notes, left_out = (*case.notes, *segmenter.notes), segmenter.left_out
        found = Segmented(labels, image, left_out, verdict, notes, is_split)
        return replace(found, classes=segmenter.classes, uncertainty=segmenter.uncertainty)

    def _corrected(self, case: io.Case, options: dict[str, Any], monitor: Monitor) -> np.ndarray:
        """Return the case's locked mask, as its strokes correct it."""
        correct = partial(coopcut.segment, model=self.model, box=self.box, monitor=monitor)
        frames = frames_of(case.image, case.scribbles, case.initial, case.mask)
        masks = [
            correct(pixels, strokes, initial=initial, locked=locked, **options)
            for pixels, strokes, initial, locked in frames
        ]
        return masks[0] if case.image.time_axis is None else np.stack(masks)


def layout_of(image: io.Image) -> dict[str, Any]:
    """Return the keywords by which `segment` and `train` are told of an image's axes."""
    names = "channel_axis", "spacing", "unit", "channel_names"
    return {name: getattr(image, name) for name in names}


def frames_of(image: io.Image, *drawn: np.ndarray | None) -> Iterable[tuple[Any, ...]]:
    """Return each frame's pixels with its part of each array drawn on it. A still has one frame."""
    if image.time_axis is None:
        return [(image.data, *drawn)]
    parts = (repeat(None) if array is None else array for array in drawn)
    return zip(image.data, *parts, strict=False)


def input_paths(pair: io.Pair, options: SegmentOptions) -> list[PathLike]:
    model = options.get("model")
    models = [model] if isinstance(model, str | os.PathLike) else []
    return [pair.image, *pair.partners.values(), *models]


def warn_if_trivial(out: PathLike, lowest: int, highest: int) -> None:
    """Warn of a mask, with this range of values, that has no outline."""
    if lowest == highest:
        found = "everything is object" if highest else "nothing was found"
        advice = "Check that the strokes or masks mark both object and background."
        warnings.warn(f"In {out}, {found}. {advice}", ResultWarning, stacklevel=3)


def segment_file(
    image: PathLike,
    out: PathLike,
    *,
    scribbles: PathLike | None = None,
    initial: PathLike | None = None,
    export: str | Iterable[str] = (),
    locked: PathLike | None = None,
    overwrite: bool = False,
    monitor: Monitor | None = None,
    **options: Unpack[SegmentOptions],
) -> Segmented:
    """Segment one file and write its mask. A time series is segmented frame by frame.

    Parameters
    ----------
    image
        Any image that `coopcut.io.read_image` reads.
    out
        The mask to write: `.png`, `.tif`, `.ome.tif`, `.nii.gz` or `.npy`.
    scribbles, initial, locked
        Strokes, a mask or probability map to refine, and a mask that the strokes correct only
        where they touch it: files, or folders that hold them.
    export
        Kinds for `coopcut.measure.export_mask`. They are written beside `out`, and named
        after it.
    overwrite
        Whether to replace files that exist. An input is never replaced.
    monitor
        Gets the progress, and can cancel.
    **options
        As for `segment_folder`.

    Returns
    -------
    Segmented
        The mask, its image, and notes on how the files were read.

    Warns
    -----
    ResultWarning
        If the mask is empty, or object everywhere.
    """
    job = Job.of(out, **options)
    partners = {"scribbles": scribbles, "initial": initial, "mask": locked}
    pair = pair_image(image, scene=job.scene, stack=job.stack, channels=job.channels, **partners)
    check_mask_name(out)
    measuring = job.measuring.for_image(pair)
    exports = {kind: export_path(out, kind) for kind in measuring.exports(export, for_one=True)}
    for path in (out, *exports.values(), classes_path(out)):
        io.check_output(path, [*input_paths(pair, options), *measuring.files], overwrite)
    job.check_guided(scribbles, initial, locked)
    result = job.segment(pair, monitor or Monitor())
    io.check_output(out, (), overwrite)  # It may have appeared meanwhile.
    io.write_mask(out, result.labels, result.image)
    replace_classes(out, result.classes)
    warn_if_trivial(out, result.labels.min(), result.labels.max())
    measured = None
    if exports.keys() & MEASURED_KINDS:
        measured = measuring.measure(result.labels, result.image, pair.name, result.classes)
    for kind, path in exports.items():
        coopcut.measure.export_mask(
            path, result.labels, result.image, kind, result.classes, measured
        )
    return replace(result, exports=tuple(exports.values()))


def export_path(out: PathLike, kind: str) -> Path:
    """Pictures are PNG beside a PNG mask, and otherwise TIFF."""
    is_flat = io.split_name(out)[1] == ".png"
    return Path(out).with_name(export_name(io.split_name(out)[0], kind, 2 if is_flat else 3))
