"""Measuring masks that are on disk already, whichever tool made them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np

from coopcut import io
from coopcut._shared.errors import DiskFull, InputError
from coopcut._shared.files import PathLike, write_or_number
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import listed
from coopcut.io.cases import CaseOptions
from coopcut.io.formats.channels import ChannelNames
from coopcut.io.label_files import LabelFile
from coopcut.io.listing import EXPORT_FOLDER, is_folder
from coopcut.io.overwriting import Inputs
from coopcut.measure.classes import Classes, read_classes, renamed
from coopcut.measure.export.names import TABLE_KINDS, export_name
from coopcut.measure.export.writer import export_mask, table_of
from coopcut.measure.spreadsheet import Table, write_table
from coopcut.measure.totals import Summary
from coopcut.runs.measure_request import MeasureRequest
from coopcut.runs.options import MeasureFolderOptions
from coopcut.runs.plots import plottable
from coopcut.runs.reports import lit_field_note, write_report


@dataclass
class Measured:
    """What `measure_folder` did.

    Attributes
    ----------
    masks, objects
        How many were measured.
    failed
        A name and a message for each file that was not.
    notes
        A sentence for each choice that was made in reading the files.
    tables
        Where "objects" and each other output were written. A file that is open in another program
        is left alone, and its table gets a numbered name.
    """

    masks: int = 0
    objects: int = 0
    failed: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: dict[str, Path] = field(default_factory=dict)


def measure_folder(
    masks: PathLike,
    out: PathLike,
    *,
    images: PathLike | None = None,
    branches: PathLike | None = None,
    summary: PathLike | None = None,
    report: PathLike | None = None,
    export: str | Iterable[str] = (),
    overwrite: bool = False,
    monitor: Monitor | None = None,
    **options: Unpack[MeasureFolderOptions],
) -> Measured:
    """Write a table with a row for each object of each mask. A bad file fails alone.

    Parameters
    ----------
    masks
        A folder, or one file: anything that `coopcut.io.read_mask` reads.
    out
        The CSV file to write.
    images
        Their images, paired by stem, which give intensities and the pixel size.
    branches, summary
        CSV files to write, with a row for each branch of a skeleton and for each image.
    report
        An HTML file to write, with plots by subfolder and a paragraph of methods.
    export
        Kinds for `coopcut.measure.export_mask`, written to the folder `exports` beside `out`.
    overwrite
        Whether to replace files that exist. An input is never replaced.
    monitor
        Gets the progress, and can cancel.
    **options
        `region` is "lit", "whole", a mask for all images or a folder with one for each.
        `other_masks` and `intensities` are folders or files by name, as in `{"GFP": "gfp"}`.
        The rest are the fields of `coopcut.measure.MeasureOptions`, and the options of
        `coopcut.io.read_case`, with `channels` as for `coopcut.io.pair_folders`.
        With `sholl_step`, the profiles go to `OUT-sholl.csv`.

    Returns
    -------
    Measured
        The counts, and the files that failed.
    """
    monitor, reading = monitor or Monitor(), cast(CaseOptions, options)
    request = MeasureRequest.take(cast(dict[str, Any], options), masks)
    channels = options.pop("channels", None)
    kinds, exports = request.exports(export), Path(out).parent / EXPORT_FOLDER
    if images is None and "overlay" in kinds:
        raise InputError("An overlay needs the images too. Give --images.")
    pairs, problems = _pairs(Path(masks), images, [exports, *request.files], channels, reading)
    request_for = request.for_images(pairs)
    inputs = Inputs(
        [*request.files, *(path for pair in pairs for path in (pair.image, pair.partners["masks"]))]
    )
    outputs = {"objects": out, "branches": branches, "summary": summary, "report": report}
    if request.options.sholl_step:
        outputs["sholl"] = Path(out).with_name(f"{Path(out).stem}-sholl.csv")
    paths = {name: Path(path) for name, path in outputs.items() if path is not None}
    _check_outputs(paths, inputs, overwrite)

    result, summaries = Measured(failed=problems), list[Summary]()
    tables: dict[str, list[Table]] = {name: [] for name in paths if name in TABLE_KINDS}
    for index, pair in enumerate(pairs):
        part = monitor.part(index / len(pairs), (index + 1) / len(pairs))
        try:
            case, classes = _read(pair, reading)
            labels, image = cast(np.ndarray, case.mask), case.image
            classes = renamed(classes, request.options.class_names)
            has_pixels = images is not None
            found = request_for(pair).measure(labels, image, pair.name, classes, part, has_pixels)
            for name, own in tables.items():
                own.append(table_of(found, name))
            summaries.append(found.summary)
            result.masks += 1
            result.objects += found.summary["objects"]
            result.notes += case.notes
            for kind in kinds:
                path = exports / export_name(pair.stem, kind, labels.ndim)
                io.check_output(path, inputs, overwrite)
                export_mask(path, labels, image, kind, classes, found)
        except DiskFull:
            raise
        except (InputError, OSError) as error:
            result.failed.append((pair.name, str(error)))
    if not result.masks:
        raise InputError(result.failed[0][1] if result.failed else f"{masks} holds no masks.")
    result.notes[:0] = filter(None, [lit_field_note(summaries)])
    for name, own in tables.items():
        result.tables[name] = written = _write_table(paths[name], own)
        if written != paths[name]:
            result.notes.insert(0, f"{paths[name]} is open in another program, so see {written}.")
    if "report" in paths:
        each_image = [
            (summary, plottable(summary, objects))
            for summary, objects in zip(summaries, tables["objects"], strict=True)
        ]
        write_report(paths["report"], request.mask_name, each_image, request)
        result.tables["report"] = paths["report"]
    return result


def _check_outputs(paths: dict[str, Path], inputs: Inputs, overwrite: bool) -> None:
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"The {listed(paths)} each need a file. Choose another name.")
    for name, path in paths.items():
        kind, suffix = ("report", ".html") if name == "report" else ("table", ".csv")
        if path.suffix.lower() != suffix:
            raise InputError(f"Cannot write a {kind} as {path}. End it in {suffix}.")
        io.check_output(path, inputs, overwrite)


def _write_table(path: Path, tables: list[Any]) -> Path:
    """Write to `path` or, while that is open in another program, to a new numbered file."""
    return write_or_number(
        path,
        lambda target: write_table(target, tables),
        is_free=lambda target: target == path or not target.exists(),
    )


def _pairs(
    masks: Path,
    images: PathLike | None,
    skip: list[Path],
    channels: ChannelNames,
    options: CaseOptions,
) -> tuple[list[io.Pair], list[tuple[str, str]]]:
    """Return the images that have a mask, and what is left over. A lone mask is its own image."""
    choices: dict[str, Any] = {name: options.get(name) for name in ("scene", "stack")}
    choices |= {"skip": skip, "channels": channels}
    if images is None:
        if channels is not None:
            raise InputError("--channels joins the files of the images. Give --images too.")
        pairing = io.pair_folders(masks, **choices)
        lone = [replace(pair, partners={"masks": pair.image}) for pair in pairing.pairs]
        return lone, pairing.problems
    if is_folder(images, choices["stack"]) and masks.is_file():
        pairs = io.pair_folders(images, masks=masks.parent, **choices).pairs
        if not (own := [pair for pair in pairs if pair.partners.get("masks") == masks]):
            raise InputError(f"No image in {images} has the stem of {masks}. Give its own file.")
        return own, []
    pairing = io.pair_folders(images, masks=masks, **choices)
    alone = [
        (pair.name, "It has no mask of its stem.") for pair in pairing.pairs if not pair.partners
    ]
    return [pair for pair in pairing.pairs if pair.partners], pairing.problems + alone


def _read(pair: io.Pair, options: CaseOptions) -> tuple[io.Case, Classes | None]:
    mask, reading = pair.partners["masks"], options.copy()
    reading["scene"] = None  # The pair's path names it.
    classes = read_classes(mask)
    if classes is not None and reading.get("object_is") is None:
        reading["object_is"] = "all"  # Its classes say what each number means.
    case = io.read_case(pair.image, mask=mask, **reading)
    image = case.image
    is_named = mask.name.lower().endswith((".seg.nrrd", ".json"))
    if image.spacing is None or is_named:
        own = LabelFile.read(mask, dict(zip(image.geometry.axes, image.mask_shape, strict=True)))
        classes = classes or (_named_classes(own) if is_named else None)
        # A mask that was made with --spacing knows what its image does not.
        grid = own.geometry
        is_alike = grid.axes == image.geometry.axes and grid.orientation == image.orientation
        if image.spacing is None and is_alike:
            geometry = replace(image.geometry, spacing=grid.spacing, unit=grid.unit)
            case = replace(case, image=replace(image, geometry=geometry))
    # Choosing some labels renumbers them.
    return case, classes if reading.get("object_is") in (None, "all") else None


def _named_classes(file: LabelFile) -> Classes | None:
    """Return the names of Slicer's segments, or of labelme's outlines, which are objects."""
    named = file.source.label_names
    if file.path.suffix.lower() != ".json":
        names = {label: name for name, labels in named.items() for label in labels}
        return Classes(None, names) if len(names) > 1 else None
    of_label = {label: value for value, own in enumerate(named.values(), 1) for label in own}
    return Classes(of_label, dict(enumerate(named, 1)))
