"""The folder's images as a grid shows them: a picture, a state and a count for each."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.io.images import is_too_large
from coopcut.plugin.state.actions.folder import count_of, own_images
from coopcut.plugin.state.layers.opening import read_result
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.study import Result
from coopcut.plugin.state.session import Session
from coopcut.runs.overlay import overlay, sparse_overlay

ACCEPTED, OWN, DOUBTFUL, PLAIN = "accepted", "yours", "check", ""


class Entry(NamedTuple):
    image: str
    state: str
    objects: int | None
    doubt: float | None = None
    check: str = ""


def entries(session: Session) -> list[Entry]:
    own = own_images(session)

    def entry(result: Result) -> Entry:
        if result.image in own:
            return Entry(result.image, ACCEPTED if result.is_accepted else OWN, result.objects)
        count, doubt, check = result.objects, result.doubt, result.check
        if result.image in session.trials:
            row, _ = session.trials[result.image]
            count, doubt, check = count_of(session, row), row.doubt, row.check
        return Entry(result.image, DOUBTFUL if check else PLAIN, count, doubt, check)

    results = session.study.review.results if session.study.review else []
    return sorted(map(entry, results), key=lambda found: found.image not in session.trials)


class Thumbnails:
    """Draws, in the background, only the pictures that a view asks for."""

    def __init__(self, session: Session) -> None:
        self._session, self._runner = session, session.new_runner()
        self.version = 0
        self._drawn: dict[str, tuple[object, bytes]] = {}
        self._wanted: dict[str, tuple[object, Result]] = {}

    def of(self, image: str) -> bytes:
        """Return the newest JPEG of an image with its mask, which may be empty."""
        study = self._session.study
        if not (study.review and (result := study.review.result_of(study.review.images / image))):
            return b""
        if not (work := self._own_work(result)) and image in self._session.trials:
            return self._session.trials[image][1]
        mask = study.review.masks / result.mask
        stamp = mask.stat().st_mtime_ns if result.mask and mask.exists() else None
        key = study.review.images, (id(work), work.revision, work.is_final(0)) if work else stamp
        known, picture = self._drawn.get(image, (None, b""))
        if known != key and image not in self._wanted:
            self._wanted[image] = key, result
            self._session.poke()
        return picture

    def _own_work(self, result: Result) -> ImageWork | None:
        for work in self._session.study.own_works(result):
            if work.facts.is_whole and work.facts.time_axis is None and not work.facts.is_upright:
                return work
        return None

    def draw_next(self) -> None:
        folder = self._session.study.review
        if self._runner.is_busy or not self._wanted or folder is None:
            return
        image, (key, result) = next(iter(self._wanted.items()))
        path, mask, work = folder.images / image, result.mask, self._own_work(result)
        own = work.all_objects() if work else None

        def job(_: Monitor) -> Iterator[bytes]:
            with suppress(InputError, OSError):  # Opening it will say what is wrong.
                yield _picture(path, folder.reading, folder.masks / mask if mask else None, own)

        def keep(picture: bytes) -> None:
            self._drawn[image] = key, picture
            self.version += 1

        del self._wanted[image]
        keep(self._drawn.get(image, (None, b""))[1])
        self._runner.stream("Drawing", job, keep)


def _picture(
    path: Path, reading: dict[str, Any], mask: Path | None, own: np.ndarray | None
) -> bytes:
    """Draw an image with the user's own labels, or else with the mask that a run gave it."""
    is_large = is_too_large(path)
    if is_large and mask is None:  # Even a sample may take minutes to read, so it waits for a run.
        return b""
    image = (io.open_image if is_large else io.read_image)(path, **reading)
    labels = own
    if mask and own is None:
        labels = io.open_image(mask, channel_axis=None).data if is_large else read_result(mask)
    if labels is None or labels.shape != image.mask_shape:
        labels = np.broadcast_to(np.uint8(0), image.mask_shape)
    return (sparse_overlay if is_large else overlay)(image, labels)
