"""From one image's files to its mask. Single, folder and cluster runs all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import coopcut
from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut.io.axes import ChannelAxis
from coopcut.io.cases import Orientation
from coopcut.io.folders import is_folder
from coopcut.io.writing import check_mask_name
from coopcut.settings import Settings

if TYPE_CHECKING:
    from coopcut.color import ColorMap
    from coopcut.learning.model import Model
    from coopcut.learning.novelty_detector import Unfamiliarity


@dataclass(frozen=True, eq=False)
class Segmented:
    """A mask, its image, and how many pieces were left out for want of a stroke."""

    labels: np.ndarray
    image: io.Image
    left_out: int
    unfamiliarity: "Unfamiliarity | None" = None


@dataclass(frozen=True, eq=False)
class Job:
    """All that the images of a run share."""

    model: "Model | None" = None
    box: tuple[slice, ...] | None = None
    color_map: "ColorMap | None" = None
    reference: np.ndarray | None = None
    channel_axis: ChannelAxis = "auto"
    spacing: Sequence[float] | None = None
    orientation: Orientation = None
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Sort a caller's keywords into fields and settings. A model may be given as a path."""
        own = {it.name: options.pop(it.name) for it in fields(cls)[:-1] if it.name in options}
        if isinstance(own.get("model"), str | Path):
            own["model"] = coopcut.Model.load(own["model"])
        job = cls(**own, settings=options)
        settings = job.full_settings()
        if job.model is not None:
            job.model.check_settings(settings)
        return job

    def full_settings(self) -> Settings:
        if self.model is None:
            return Settings.of(**self.settings)
        return self.model.settings.replace(**self.settings)

    def check_guided(self, *guides: PathLike | None) -> None:
        is_prompted = any(it is not None for it in (self.box, *guides))
        if not is_prompted and self.model is not None and self.model.term is None:
            raise InputError(
                "This model knows only shapes. Give --scribbles, --box or --initial too."
            )
        if not is_prompted and self.model is None:
            raise InputError(
                "Nothing says what to segment. Give --scribbles, --model, --box or --initial."
            )

    def read(self, pair: io.Pair) -> io.Case:
        shape, channels = io.image_size(pair.image, self.channel_axis)
        try:
            limits.check_size(shape, channels, 2)
        except InputError as error:
            raise InputError(f"{pair.image}: {error}") from None
        return io.read_case(
            pair.image,
            **pair.partners,
            channel_axis=self.channel_axis,
            spacing=self.spacing,
            orientation=self.orientation,
        )

    def memory_needed(self, pair: io.Pair) -> int:
        try:
            shape, channels = io.image_size(pair.image, self.channel_axis)
        except InputError:
            return 0  # Its worker will say what is wrong.
        # The labels are not known before the strokes are read, so this allows for a few.
        return limits.memory_needed(shape, channels, 3)

    def segment(self, pair: io.Pair, monitor: Monitor) -> Segmented:
        if not pair.partners and self.model is None and self.box is None:
            raise InputError(f"No strokes have the stem of {pair.name}. Add some, or use --model.")
        case = self.read(pair)
        image = case.image
        options: dict[str, Any] = {
            "channel_axis": image.channel_axis,
            "spacing": image.spacing,
            "color_map": self.color_map,
            "reference": self.reference,
            **self.settings,
        }
        if image.time_axis is not None:
            from coopcut.segmentation.series import segment_series  # It imports numba.

            labels, verdict = segment_series(
                image.data,
                case.scribbles,
                box=self.box,
                initial=case.initial,
                model=self.model,
                monitor=monitor,
                **options,
            )
            return Segmented(labels, image, 0, verdict)
        segmenter = coopcut.Segmenter(image.data, model=self.model, **options)
        labels = segmenter.update(
            case.scribbles, box=self.box, initial=case.initial, monitor=monitor
        )
        return Segmented(labels, image, segmenter.left_out, segmenter.unfamiliarity())


def check_output(out: Path, inputs: Sequence[Any], overwrite: bool) -> None:
    """Refuse to write over an input, or over any other file unless asked to."""
    if not out.exists():
        return
    if any(isinstance(it, str | Path) and Path(it).exists() and out.samefile(it) for it in inputs):
        raise InputError(f"{out} is one of the inputs. Choose another --out.")
    if not overwrite:
        raise InputError(f"{out} already exists. Choose another --out, or give --overwrite.")


def segment_file(
    image: PathLike,
    out: PathLike,
    *,
    scribbles: PathLike | None = None,
    initial: PathLike | None = None,
    overwrite: bool = False,
    monitor: Monitor | None = None,
    **options: Any,
) -> Segmented:
    """Segment one file and write its mask, in the format of `out`'s extension.

    The options are those of `segment_folder`. A time series is segmented frame by frame.
    """
    if is_folder(image):
        raise InputError(f"{image} is a folder, so the masks need a folder too, not {out}.")
    check_mask_name(out)
    (pair,) = io.pair_folders(image, scribbles=scribbles, initial=initial).pairs
    inputs = [pair.image, *pair.partners.values(), options.get("model")]
    check_output(Path(out), inputs, overwrite)
    job = Job.of(**options)
    job.check_guided(scribbles, initial)
    result = job.segment(pair, monitor or Monitor())
    check_output(Path(out), inputs, overwrite)
    io.write_mask(out, result.labels, result.image)
    return result
