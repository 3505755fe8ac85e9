"""Taking in what another window has saved to the project's file, so that a save erases nothing."""

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.wording import listed
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.study import Study


def merge(ours: Study, base: Study, theirs: Study) -> list[ImageWork]:
    """Take what only `theirs` has changed since `base`, but return such works for the caller.

    Where both have changed the work on one image, nothing is taken.
    """
    was, now = (
        {work.facts.key: work.digest() for work in study.works if not work.is_empty}
        for study in (base, ours)
    )
    newer = [
        work
        for work in theirs.works
        if not work.is_empty
        and work.digest() not in (was.get(work.facts.key), now.get(work.facts.key))
    ]
    facts = [work.facts for work in newer]
    if both := [own.name for own in facts if now.get(own.key) != was.get(own.key)]:
        raise InputError(
            f"Another window has saved other work on {listed(both)} to this project. "
            "Use Save as… to keep both."
        )
    renamed = {
        label: name for label, name in ours.classes.items() if base.classes.get(label) != name
    }
    ours.classes = theirs.classes | renamed
    if _choices(ours) == _choices(base) != _choices(theirs):
        ours.settings = theirs.settings
        ours.take_model(theirs)
    if ours.measuring == base.measuring:
        ours.measuring = theirs.measuring
    if ours.others == base.others:
        ours.others = theirs.others
    if np.array_equal(np.asarray(ours.region), np.asarray(base.region)):
        ours.region = theirs.region
    _merge_reviews(ours, base, theirs)
    return newer


def _choices(study: Study) -> object:
    return study.settings, study.model and study.model.to_bytes(), study.correction.name


def _merge_reviews(ours: Study, base: Study, theirs: Study) -> None:
    if theirs.review is None or theirs.review == base.review:
        return
    if ours.review == base.review or ours.review is None:
        ours.review, ours.folder_model = theirs.review, theirs.folder_model
    elif ours.review.masks == theirs.review.masks:
        accepted = {result.image: result for result in theirs.review.accepted}
        ours.review.results = [
            result if result.is_accepted else accepted.get(result.image, result)
            for result in ours.review.results
        ]
