"""The study's folder: choosing it, and opening its images one after another."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut.io.cases import Orientation
from coopcut.learning.model import Model
from coopcut.plugin.state.actions import mask_files, measuring, teaching
from coopcut.plugin.state.layers import opening, origin, regions
from coopcut.plugin.state.loop.object_tools import TRACE
from coopcut.plugin.state.project.file_mask import Unsettled
from coopcut.plugin.state.project.study import Result, Review, Study
from coopcut.plugin.state.session import Session
from coopcut.runs.summary import Row

OPENED_FOR_REVIEW = "is_under_review"
RUNNING = "Running the folder"


def choose(session: Session, images: Path, masks: Path | None = None) -> Review:
    """Make a folder the study's. Its masks go to a folder beside it, unless another is given."""
    images, known = Path(os.path.normpath(images.absolute())), session.study.review
    if known is not None and known.images == images and masks in (None, known.masks):
        return known
    session.check_free()
    masks = masks.absolute() if masks else images.with_name(f"{images.name}-masks")
    if not (pairs := io.pair_folders(images, skip=[masks]).pairs):
        raise InputError(f"There are no images in {images}. Choose another folder.")
    mask_files.agree_all(session.study)
    chosen = Review(images=images, masks=masks, results=[Result(image=pair.name) for pair in pairs])
    if (source := session.images.source) is not None and origin.path_of(source.image):
        chosen.channel_axis = teaching.file_channel_axis(source)
        chosen.spacing = source.spacing_text if source.is_spacing_typed else None
    session.study.review, session.trials = chosen, {}
    session.study.edits += 1
    if chosen.spacing:
        use_spacing(session, chosen.spacing)
    return chosen


def use_spacing(session: Session, typed: str | None) -> None:
    """Give the folder a pixel size, or each file its own, and so the images that are painted."""
    study, folder = session.study, need_folder(session)
    folder.spacing = typed
    for work in filter(study.result_of, list(study.works)):
        with suppress(InputError):  # Its file has gone, or has other axes.
            image = io.open_image(work.facts.path or "", **folder.reading)
            sizes = image.spacing or (1.0,) * len(work.facts.spacing)
            if len(sizes) == len(work.facts.spacing):
                spacing = dict(zip(work.facts.spacing, sizes, strict=True))
                session.images.set_spacing(work, spacing, image.unit or "px", typed is not None)


def drop_untyped_spacing(study: Study) -> None:
    """Format 1 could take the open image's own pixel size for one that was typed for the folder."""
    if (folder := study.review) is None or folder.spacing is None or folder.made_with:
        return
    if any(work.facts.is_spacing_typed for work in study.works):
        return
    for path in filter(None, (work.facts.file for work in study.works)):
        with suppress(InputError):
            own, given = (io.open_image(path, spacing=size) for size in (None, folder.spacing))
            if (
                own.spacing
                and own.unit == given.unit
                and np.allclose(own.spacing, given.spacing or 0)
            ):
                folder.spacing = None
                return


def options_for(session: Session, folder: Review, model: Model | None) -> dict[str, Any]:
    """Return the keywords for a run."""
    study = session.study
    options = folder.reading | measuring.folder_options(study) | {"model": model}
    if model is not study.model:  # The folder's masks are an earlier model's.
        return options
    return options | study.correction.options | study.settings.model_dump()


def count_of(session: Session, row: Row) -> int | None:
    """Unless objects are separated, a mask of classes has one row for all of a class's pieces."""
    return row.objects if session.settings.split else row.pieces


def need_folder(session: Session) -> Review:
    if session.study.review is None:
        raise InputError("Choose the folder of images first, in the Teach step.")
    return session.study.review


def in_view(session: Session) -> Result | None:
    """Return the result of the chosen image, if it is one of the folder's."""
    folder, source = session.study.review, session.images.source
    return folder.result_of(origin.path_of(source.image)) if folder and source else None


def own_images(session: Session) -> set[str]:
    """Return the names of the folder's images that were painted, corrected or accepted."""
    study = session.study
    results = study.review.results if study.review else []
    marked = [result for result in results if result.is_accepted or result.is_corrected]
    painted = [study.result_of(work) for work in study.works if work.is_touched]
    return {result.image for result in marked + painted if result}


def show(session: Session, result: Result) -> None:
    """Open an image with its mask, and close the one before."""
    folder, images = need_folder(session), session.images
    path, before = folder.images / result.image, images.source
    store_in_view(session)
    tool = session.tools.tool
    own = session.study.own_works(result)
    image = next((layer for layer in images.pictures if origin.path_of(layer) == path), None)
    if image is None:
        is_upright = own and own[-1].facts.is_upright
        orientation: Orientation = "upright" if is_upright else None
        layers = opening.file_layers(path, orientation=orientation, **folder.reading)
        layers[0][1]["metadata"][origin.NOTES][OPENED_FOR_REVIEW] = True
        image = opening.add(session.viewer, layers)[0]
    images.choose(image)
    # Where only parts were painted, the whole gets its mask from the file, which holds them.
    whole, has_whole = images.need_source().whole(), any(work.facts.is_whole for work in own)
    has_file = bool(result.mask) and not session.trials
    if whole.pixels <= limits.MAX_PIXELS and (has_whole or has_file or not own):
        images.use(whole, bring_work=has_whole)
    is_another = before is not None and origin.path_of(before.image) != path
    if before is not None and is_another and origin.notes(before.image).get(OPENED_FOR_REVIEW):
        images.close(before)
    regions.look_at(image, session.viewer)
    if session.space is None:  # It is too large, and the status says how to choose a part.
        return
    work = session.need_space().work
    if tool == TRACE:
        session.tracing.start()
    elif tool is not None:
        session.tools.take(tool)
    # While a newer model is on trial, that is what the image shows.
    if not session.trials or session.study.is_users(work):
        with suppress(Unsettled):  # Accept asks.
            if session.tasks.name != RUNNING or (work.is_empty and not own):
                mask_files.agree(session.study, work)


def show_named(session: Session, image: str) -> None:
    show(session, next(result for result in need_folder(session).results if result.image == image))


def store_in_view(session: Session) -> None:
    """Write any corrections to the mask's file, unless a run is writing there: they then wait."""
    if session.space is not None and session.tasks.name != RUNNING:
        work = session.need_space().work
        with suppress(Unsettled):
            if session.study.is_users(work):
                mask_files.agree(session.study, work)
