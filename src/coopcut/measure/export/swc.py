"""Skeletons as SWC, the format of neuron tracers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from coopcut.measure.classes import Classes, class_names_of
from coopcut.measure.skeleton.centerlines import Skeleton

UNDEFINED_TYPE, NO_PARENT = 0, -1


def encode_swc(frames: Sequence[Skeleton], unit: str, classes: Classes | None = None) -> bytes:
    """Return a tree for each piece of each object, rooted at its thickest end or junction.

    SWC holds no loops, so a branch that closes one ends on a copy of the point that it meets.
    """
    lines, count = [f"# id type x y z radius parent, in {unit.replace('µ', 'u')}"], 0
    for frame, skeleton in enumerate(frames):
        xyz = np.zeros((len(skeleton.points), 3))
        xyz[:, : len(skeleton.spacing)] = (skeleton.points * skeleton.spacing)[:, ::-1]
        rows = np.column_stack([xyz, skeleton.diameters / 2]).tolist()
        ids = {NO_PARENT: NO_PARENT}
        for point, parent in _walk(skeleton):
            if parent == NO_PARENT:
                label = skeleton.labels[skeleton.runs.run_of[point]]
                of_class = f", class {class_names_of(classes, [label])[0]!r}" if classes else ""
                lines.append(f"# frame {frame}, label {label}{of_class}")
            ids[point] = count = count + 1
            values = " ".join(f"{value:.7g}" for value in rows[point])
            lines.append(f"{count} {UNDEFINED_TYPE} {values} {ids[parent]}")
    return "\n".join([*lines, ""]).encode()


def _walk(skeleton: Skeleton) -> Iterator[tuple[int, int]]:
    """Yield each point with its parent, parents first."""
    end_points = np.stack([skeleton.runs.first, skeleton.runs.last])
    meeting = defaultdict(list)
    for (side, branch), node in np.ndenumerate(skeleton.ends):
        meeting[node].append((side, branch))
    labels = np.stack([skeleton.labels] * 2).reshape(-1)
    walked = np.zeros(len(skeleton.labels), bool)
    for root in np.lexsort((-skeleton.diameters[end_points].reshape(-1), labels)):
        if walked[root % len(walked)]:
            continue
        yield end_points.flat[root], NO_PARENT
        reached = [(skeleton.ends.flat[root], end_points.flat[root])]
        for node, junction_point in reached:
            for side, branch in meeting.pop(node, ()):
                if walked[branch]:
                    continue
                walked[branch], parent, step = True, junction_point, 1 - 2 * side
                start, stop = end_points[side, branch], end_points[1 - side, branch]
                for point in range(start + step, stop + step, step):
                    yield point, parent
                    parent = point
                reached.append((skeleton.ends[1 - side, branch], stop))
