"""Draw the README's picture from a bundled sample: python tools/headline.py."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import coopcut
from coopcut.samples import beetle

sample = beetle()
figure = Figure(figsize=(9.6, 2.75), layout="constrained")
first, *others = panels = figure.subplots(1, 3)
first.imshow(sample.image)
first.imshow(np.array([[0, 0, 0, 0], [0, 0.3, 1, 1], [1, 0, 0, 1]])[sample.scribbles])
first.set_title("Simulated strokes")
for panel, title, method in zip(
    others, ["Graph cut", "Cooperative cut"], ["graphcut", "coopcut"], strict=True
):
    found = coopcut.segment(sample.image, sample.scribbles, method=method) > 0
    panel.imshow(
        np.array([[1, 1, 1], [1, 0.25, 0.6], [0, 0, 0], [0, 0, 0]])[2 * found + sample.truth]
    )
    panel.set_title(title)
for panel in panels:
    panel.set(xticks=[], yticks=[])
figure.savefig(Path(__file__).parents[1] / "docs/images/headline.png", dpi=100)
