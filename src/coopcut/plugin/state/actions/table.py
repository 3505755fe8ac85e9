"""Each object's size and skeleton length, in physical units."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from coopcut._shared.files import write_csv
from coopcut._shared.progress import Monitor
from coopcut.measure.table import measure_objects
from coopcut.plugin.state.layers.roles import OBJECTS, SEGMENTATION
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.session import Session

Row = dict[str, Any]


def columns(space: Workspace) -> list[str]:
    source = space.source
    size = "volume ({}³)" if len(source.frame_shape) == 3 else "area ({}²)"
    measures = [size.format(source.unit), f"length ({source.unit})"]
    return [*["frame"] * (source.frames > 1), "layer", "label", *measures, "pieces"]


def measurer(
    space: Workspace, frames: Iterable[int], each_piece: bool
) -> Callable[[Monitor], Iterator[list[Row]]]:
    """Return a job that yields the rows of the kept objects and then of the present mask."""
    roles = [role for role in (OBJECTS, SEGMENTATION) if space.own.get(role) in space.layers]
    masks = [
        (frame, space.own[role].name, space.array(role, frame).copy())
        for frame in frames
        for role in roles
        if space.array(role, frame).any()
    ]
    names, spacing = columns(space), space.source.spacing

    def measure(monitor: Monitor) -> Iterator[list[Row]]:
        rows = []
        for done, (frame, layer, mask) in enumerate(masks):
            monitor.report("Measuring", done / len(masks))
            for found in measure_objects(np.asarray(mask), spacing, each_piece=each_piece):
                values = [frame, layer, found.label, found.size, found.length, found.pieces]
                rows.append(dict(zip(names, values[-len(names) :], strict=True)))
        yield rows

    return measure


def export_table(session: Session, path: Path, each_piece: bool = False) -> None:
    """Write every frame's rows, once the masks have settled."""
    space = session.need_space()

    def write(rows: list[Row]) -> None:
        write_csv(path, rows, columns(space))
        session.tell(f"Wrote {len(rows)} row{'s' * (len(rows) != 1)} to {path.name}.")

    def measure() -> None:
        work = measurer(space, range(space.source.frames), each_piece)
        session.start_task("Measuring", work, write)

    session.live.settle(measure, all_frames=True)
