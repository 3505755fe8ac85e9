"""`compare`: graph cut beside cooperative cut on some images, as a table and a page."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike, write_csv, write_text
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import without_parents
from coopcut.evaluate.scores import SCORES
from coopcut.evaluate.shadings import SHADINGS, check_shading
from coopcut.evaluate.subjects import Loaders, Subject, find_subjects
from coopcut.evaluate.summary import Summary
from coopcut.evaluate.sweeps import CUTS, Sweep, Trial, removed_size, sweep
from coopcut.evaluate.topology import COUNTS
from coopcut.evaluate.trade import TRADED, Trade
from coopcut.io.axes import ChannelAxis
from coopcut.io.cases import Orientation
from coopcut.io.conventions import ObjectIs
from coopcut.io.units import Spacing
from coopcut.runs.record import Record
from coopcut.settings import Settings

if TYPE_CHECKING:
    from coopcut.color import ColorMap

TABLE, PAGE = "results.csv", "index.html"
PUBLISHED_SCORES = ("error", "iou", "thin_iou", "thin_error")
# Version 0.1 kept the digests of the files that it wrote here, and not in a run record.
FIRST_RECEIPT = ".coopcut-compare"


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    sweeps
        For each shading (None for the images as they are), each image's `Sweep` by its name.
    published
        The same for the paper's own model, on the images that have a truth. It holds none if
        `sweeps` is of that model already.
    problems
        A (name, message) for each file that could not be used.
    settings
    loaders
        For each image's name, a function that reads it again for the page.
    """

    sweeps: dict[str | None, dict[str, Sweep]]
    published: dict[str | None, dict[str, Sweep]]
    problems: list[tuple[str, str]]
    settings: Settings
    loaders: Loaders = field(repr=False)

    def summary(self, shading: str | None = None) -> Summary | None:
        """Return the images that have a truth, if any do, under this shading or the first.

        Parameters
        ----------
        shading
            A key of `SHADINGS`. By default it is the first that was compared.

        Returns
        -------
        Summary or None
        """
        sweeps = self.sweeps[shading or next(iter(self.sweeps))]
        scored = [sweep for sweep in sweeps.values() if sweep.is_scored]
        return Summary(scored) if scored else None

    def trades(self, shading: str | None = None) -> list[Trade]:
        """Return thin parts kept against flaws left: for any images with a truth, then the rest.

        Parameters
        ----------
        shading
            A key of `SHADINGS`. By default it is the first that was compared.

        Returns
        -------
        list of Trade
        """
        sweeps = self.sweeps[shading or next(iter(self.sweeps))].values()
        kinds = (
            [sweep for sweep in sweeps if sweep.is_scored == is_scored]
            for is_scored in (True, False)
        )
        return [Trade(kind) for kind in kinds if kind]

    def published_summary(self, shading: str | None = None) -> Summary | None:
        """Return what `summary` does, for the paper's own model.

        Parameters
        ----------
        shading
            A key of `SHADINGS`. By default it is the first that was compared.

        Returns
        -------
        Summary or None
        """
        if self.settings.is_published:
            return self.summary(shading)
        sweeps = self.published[shading or next(iter(self.published))]
        return Summary(list(sweeps.values())) if sweeps else None

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield the rows of results.csv: one for each shading, preset, image, method and λ."""
        for shading in self.sweeps:
            yield from _rows(shading, self.sweeps[shading], self.summary(shading))
            yield from _rows(shading, self.published[shading], self.published_summary(shading))

    def save(self, out: PathLike, monitor: Monitor | None = None) -> Path:
        """Write results.csv and index.html into a folder, and return the page's path.

        Parameters
        ----------
        out
            The folder. Only an earlier comparison's unedited files are replaced.
        monitor
            Receives progress, and can cancel.

        Returns
        -------
        Path
        """
        from coopcut.evaluate.page import Section, render  # It imports matplotlib.

        folder = Path(out)
        sections = [
            Section(shading, sweeps, self.trades(shading), self.published_summary(shading))
            for shading, sweeps in self.sweeps.items()
        ]
        page = render(sections, self.loaders, self.problems, self.settings, monitor or Monitor())
        with closing(_open_record(folder)) as record:
            record.write(TABLE, lambda path: write_csv(path, self.rows()))
            record.write(PAGE, lambda path: write_text(path, page))
        return folder / PAGE


def compare(
    images: PathLike | ArrayLike | None = None,
    scribbles: PathLike | ArrayLike | None = None,
    truth: PathLike | ArrayLike | None = None,
    *,
    out: PathLike | None = None,
    shade: str | Iterable[str] = (),
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing | None = None,
    orientation: Orientation = None,
    object_is: ObjectIs = None,
    color_map: "ColorMap | None" = None,
    reference: ArrayLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Comparison:
    """Run graph cut and cooperative cut on the same unary terms, each over a sweep of λ.

    Removing small objects runs beside them and, where there is a truth, the paper's own model.

    Parameters
    ----------
    images, scribbles, truth
        Three folders whose files share their stems, three files, or three arrays. With no truth
        nothing is scored, with no scribbles strokes are simulated from the truth, and with
        nothing at all the bundled scenes are used.
    out
        A folder for results.csv and index.html. They replace only an earlier comparison's.
    shade
        Shadings to put on the images first, from `SHADINGS`, or "all".
    channel_axis, spacing, orientation, object_is, color_map, reference
        As for `segment_folder`.
    monitor
        Receives progress, and can cancel.
    **settings
        As for `segment`. `smoothness` centres the sweep.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> found = coopcut.compare("images", "strokes", "truth", out="report")  # doctest: +SKIP
    >>> found.summary().best_single("graphcut")[0].scores["thin_iou"]  # doctest: +SKIP
    """
    monitor, chosen = monitor or Monitor(), Settings.of(**settings)
    if chosen.thin_parts == 0 or chosen.groups == 1:
        raise InputError("To compare, --thin-parts must be above 0, and --groups above 1.")
    shadings = _shadings(shade)
    reading: dict[str, Any] = {
        "channel_axis": channel_axis,
        "spacing": spacing,
        "orientation": orientation,
    }
    reading["object_is"] = "all" if object_is is None and chosen.background != 1 else object_is
    given = images, scribbles, truth
    loaders, problems = find_subjects(*given, chosen.background, any(shadings), **reading)
    if out is not None:
        if Path(out).is_file() or any(Path(out, name).exists() for name in (TABLE, PAGE)):
            _open_record(Path(out)).close()  # To refuse before the work, not after it.
        Path(out).mkdir(parents=True, exist_ok=True)

    sweeps: dict[str | None, dict[str, Sweep]] = {shading: {} for shading in shadings}
    published: dict[str | None, dict[str, Sweep]] = {shading: {} for shading in shadings}
    corrections = {"color_map": color_map, "reference": reference}
    share = 0.95 / (len(loaders) * len(shadings) or 1)
    failures = []
    for index, (name, load) in enumerate(loaders.items()):
        found, step = {}, f"Image {index + 1} of {len(loaders)}"
        try:
            subject = load()
            for turn, shading in enumerate(shadings, index * len(shadings)):
                part = monitor.part(turn * share, (turn + 1) * share, step)
                found[shading] = _sweeps(subject.under(shading), chosen, corrections, part)
        except (InputError, OSError) as error:
            failures.append((name, str(error)))
            continue
        for shading, (own, paper) in found.items():
            sweeps[shading][name] = own
            if paper:
                published[shading][name] = paper
    paths = [source for source in given if isinstance(source, str | Path)]
    problems = [(name, without_parents(text, paths)) for name, text in failures + problems]
    if not sweeps[shadings[0]]:
        raise InputError("Nothing could be compared. {}: {}".format(*problems[0]))
    comparison = Comparison(sweeps, published, problems, chosen, loaders)
    if out is not None:
        comparison.save(out, monitor.part(0.95, 1, "Drawing the page"))
    return comparison


def _sweeps(
    subject: Subject, settings: Settings, corrections: dict[str, Any], monitor: Monitor
) -> tuple[Sweep, Sweep | None]:
    """Return the sweep under these settings and, if it has a truth, that of the paper's model."""
    options: dict[str, Any] = {"channel_axis": subject.channel_axis, "spacing": subject.spacing}
    run = partial(sweep, subject.image, subject.scribbles, subject.truth, **options | corrections)
    if subject.truth is None:  # One group shows only in scores.
        return run(methods=TRADED, monitor=monitor, **settings.changes()), None
    if settings.is_published:
        return run(monitor=monitor, **settings.changes()), None
    own = run(monitor=monitor.part(0, 0.5), **settings.changes())
    paper = settings.model_dump(include={"background", "shading"})
    paper["preset"] = "paper"
    return own, run(methods=CUTS, scores=PUBLISHED_SCORES, monitor=monitor.part(0.5, 1), **paper)


def _rows(
    shading: str | None, sweeps: dict[str, Sweep], summary: Summary | None
) -> Iterator[dict[str, Any]]:
    for name, result in sweeps.items():
        methods = {trial.method for trial in result.trials}
        single: set[Trial] = set()
        own: set[Trial] = set()
        if summary and result.is_scored:
            single = {trial for method in methods for trial in summary.best_single(method)}
            own = {result.best(method) for method in methods}
        for trial in filter(None, [*result.trials, result.uncut]):
            numbers = dict.fromkeys([*SCORES, *COUNTS], math.nan) | trial.scores | trial.counts
            numbers |= {"energy": trial.energy, "seconds": trial.seconds}
            is_removal = trial.method == "remove-small"
            yield {
                "image": name,
                "shading": shading,
                "method": trial.method,
                "smoothness": trial.smoothness,
                **{
                    key: None if math.isnan(value) else round(value, 4)
                    for key, value in numbers.items()
                },
                "object_pixels": int((trial.mask > 0).sum()),
                "best_single_setting": int(trial in single) if result.is_scored else None,
                "best_for_image": int(trial in own) if result.is_scored else None,
                "preset": result.settings.preset,
                "removed_size": removed_size(trial.smoothness) if is_removal else None,
            }


def _shadings(shade: str | Iterable[str] | None) -> list[str | None]:
    names = [shade] if isinstance(shade, str) else list(shade or ())
    for name in set(names) - {"all"}:
        check_shading(name)
    return [name for name in SHADINGS if name in names or "all" in names] or [None]


def _open_record(folder: Path) -> Record:
    """Return the folder's record, once it is known that the table and page may be replaced."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for {PAGE} and {TABLE}.")
    with ExitStack() as on_failure:
        record = on_failure.enter_context(closing(Record(folder)))
        if (receipt := folder / FIRST_RECEIPT).exists():
            for name, digest in product((TABLE, PAGE), receipt.read_text(errors="replace").split()):
                record.claim(name, digest)
            receipt.unlink()
        for name in (TABLE, PAGE):
            record.check_replaceable(name)
        on_failure.pop_all()
    return record
