"""Running the two networks, in ONNX Runtime."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._numerics.kernels import thread_count

# ONNX Runtime reads this as it loads, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

COARSE_STRIDE, FINE_STRIDE = 16, 8
FINE_REACH = 48  # The radius of the fine network's receptive field, in pixels.
PIXELS_AT_ONCE = 300_000


def _session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin on after a run, on the cores that the next step needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A memory plan for each new shape would add to the arena with every image of a folder.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Networks:
    """Each takes (plane, depth, rows, columns), reads it in slices, and gives two planes."""

    def __init__(self, folder: Path) -> None:
        # The coarse network's layers are too small to share, so its runs take a core each.
        self._coarse = _session(folder / "coarse.onnx", 1)
        self._fine = _session(folder / "fine.onnx", thread_count())

    def coarse(self, planes: np.ndarray, summary: np.ndarray, normal: int) -> np.ndarray:
        """Return the log-odds of the object in each cell, and of any of it near the cell."""
        slices = np.moveaxis(planes, 1 + normal, 1)
        answer = _run(self._coarse, slices, summary, COARSE_STRIDE, np.zeros(2, int))
        return np.ascontiguousarray(np.moveaxis(answer, 1, 1 + normal))

    def fine(
        self, planes: np.ndarray, summary: np.ndarray, normal: int, window: Window
    ) -> np.ndarray:
        """Return the log-odds of the object at each pixel, and of a border between two objects."""
        out = np.empty((2, *planes.shape[1:]), np.float32)
        slices, answers = (np.moveaxis(array, 1 + normal, 1) for array in (planes, out))
        corner = np.delete([part.start for part in window], normal)
        at_once = max(PIXELS_AT_ONCE // slices[0, 0].size, 1)
        for first in range(0, slices.shape[1], at_once):
            batch = np.s_[:, first : first + at_once]
            answers[batch] = _run(self._fine, slices[batch], summary, FINE_STRIDE, corner)
        return out


def _run(
    session: onnxruntime.InferenceSession,
    slices: np.ndarray,
    summary: np.ndarray,
    stride: int,
    corner: np.ndarray,
) -> np.ndarray:
    """Answer (plane, slice, rows, columns), which start at this row and column of the image."""
    # The strides keep their places in the whole image, so that any window agrees with it.
    (top, left), (rows, columns) = corner % stride, slices.shape[2:]
    bottom, right = -(top + rows) % stride, -(left + columns) % stride
    inputs = {
        "planes": np.ascontiguousarray(slices),
        "padding": np.array([0, top, left, 0, 0, bottom, right, 0], np.int64),
        "summary": summary[None],
    }
    return session.run(None, inputs)[0][..., top : top + rows, left : left + columns]


def shipped_networks() -> Networks:
    """Return the networks that come with the package."""
    return _shipped_networks(os.getpid())


@cache
def _shipped_networks(_process: int) -> Networks:
    # Keyed by process, because a forked child inherits a session but not its threads.
    return Networks(Path(__file__).parent)
