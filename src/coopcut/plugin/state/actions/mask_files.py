"""Keeping the mask that is shown and the mask in the folder the same, with neither lost."""

from contextlib import closing
from functools import partial
from typing import Literal

import numpy as np

from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut.io.formats import open_source
from coopcut.measure.classes import read_classes, replace_classes
from coopcut.objects import number_pieces
from coopcut.plugin.state.layers.opening import read_result
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.file_mask import FileMask, Unsettled
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.study import Result, Review, Study
from coopcut.runs.record import Record

Winner = Literal["shown", "file"] | None


class BothChanged(Unsettled):
    """A mask was changed both here and on disk, so the user must say which to keep."""


def agree(study: Study, work: ImageWork, winner: Winner = None) -> bool:
    """Pass on a change to an image's own masks or to its file. Return whether the file won."""
    review, result, settings = study.review, study.result_of(work), study.settings
    if not (review and result and result.mask):
        return False
    path, image = review.masks / result.mask, review.images / result.image
    own = study.own_works(result)
    is_complete = any(other.is_complete for other in own)
    if not (path.exists() or is_complete) or (own and not any(other.finals for other in own)):
        return False
    like = partial(io.open_image, image, **review.reading)
    try:
        labels = read_result(path) if path.exists() else np.zeros(like().mask_shape, np.uint8)
    except InputError as error:
        raise Unsettled(str(error)) from None
    of_label, turn = edits.object_classes(read_classes(path)), open_source(image).orientation
    shown = stored = FileMask(labels, settings.split or bool(of_label), of_label, turn)
    for other in own:
        shown = shown.with_work(other, edits.has_numbers(other, settings))
    ours, theirs = shown.digest, stored.digest if path.exists() else ""
    is_new = theirs not in ("", result.digest)
    if is_new or (own and not (is_complete or result.is_renewable)):
        result.is_renewable = bool(own) and _is_as_the_run_wrote_it(review, result)
    is_edited = is_new and not result.is_renewable
    if is_edited and winner is None and ours not in (theirs, result.digest):
        raise BothChanged(f"{result.mask} was edited on disk, and has other corrections here.")
    has_file_won = ours != theirs and (winner == "file" if winner else is_edited)
    if has_file_won:
        shown = stored
        for other in own:
            meaning = other.change(**stored.meaning)
            other.history.add(meaning, *edits.take_mask(other, stored.part(other.facts), settings))
    elif ours != theirs:
        io.write_mask(path, shown.labels, like())
        replace_classes(path, edits.classes_for(shown.labels, study.classes, **shown.meaning))
        numbered = shown.labels if shown.is_numbered else number_pieces(shown.labels)[0]
        result.objects = len(labels_in(numbered))
        result.is_corrected |= is_complete
    result.digest = shown.digest
    study.edits += ours != theirs
    for other in study.works:
        if study.result_of(other) is result and other not in own:
            has_file_won |= _show(shown, other)
    return has_file_won


def _show(mask: FileMask, work: ImageWork) -> bool:
    """Lock a work that holds nothing of the user's with the file's mask, unless it has that."""
    part, frames = mask.part(work.facts), range(work.facts.frames)
    is_final = len(work.finals) == len(frames)
    is_same = mask.object_classes == work.facts.object_classes
    if is_final and is_same and np.array_equal(part, work.all_objects()):
        return False
    work.change(**mask.meaning)
    for frame in frames:
        work.set_lock(frame, part[work.facts.at(frame)])
    work.history.clear()
    work.note_edit()
    return True


def _is_as_the_run_wrote_it(review: Review, result: Result) -> bool:
    with closing(Record(review.masks)) as record:
        return record.owner(result.mask) == "us"


def agree_all(study: Study) -> list[str]:
    """Do so for every image. Return a sentence for each whose work could not be written."""
    unsettled = []
    for work in {work.facts.path: work for work in study.works}.values():
        try:
            agree(study, work)
        except Unsettled as reason:
            advice = "Accept it there." if isinstance(reason, BothChanged) else reason
            unsettled.append(f"your corrections to {work.facts.name}. {advice}")
    for work in study.closed:
        work.close()
    return unsettled


def release(study: Study, review: Review) -> None:
    """Remove each mask that is a run's but for its painted parts, so that the run renews it."""
    agree_all(study)
    for result in review.masked:
        is_whole = result.is_accepted or result.is_corrected
        if result.is_renewable and not is_whole and study.own_works(result):
            (review.masks / result.mask).unlink(missing_ok=True)
            replace_classes(review.masks / result.mask, None)


def edited(review: Review) -> list[str]:
    """Return the images whose masks are not as the run wrote them. Any thread may ask."""
    if not review.masked:
        return []
    with closing(Record(review.masks)) as record:
        return [result.image for result in review.masked if record.owner(result.mask) == "edited"]
