"""Draw the README's picture from the retina sample: python tools/headline.py."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from coopcut import Settings
from coopcut.evaluate import Trade, sweep
from coopcut.samples import retina

STROKE_COLORS = np.array([[0, 0, 0, 0], [0, 0.3, 1, 1], [0.2, 1, 0.2, 1]])

sample = retina()
# The grid is fine, so that graph cut smooths no more than it must to be as clean.
grid = [*np.geomspace(0.03, 30, 37), Settings().smoothness]
found = sweep(sample.image, sample.scribbles, methods=["graphcut", "coopcut"], grid=grid)
trade = Trade([found])
masks = {
    "No smoothing": found.uncut,
    "Graph cut, as clean": found.at("graphcut", trade.shown_smoothness("graphcut")),
    "Cooperative cut": trade.ours[0],
}

figure = Figure(figsize=(12, 3.5), layout="constrained")
first, *others = panels = figure.subplots(1, 4)
first.imshow(sample.image)
first.imshow(STROKE_COLORS[ndimage.grey_dilation(sample.scribbles, 3)])
first.set(title="Simulated strokes", xlabel="Photo: Mikael Häggström, CC0")
for panel, (title, trial) in zip(others, masks.items(), strict=True):
    panel.imshow(trial.mask == 0, cmap="gray")
    said = "Pieces {pieces}, holes {holes}, skeleton {skeleton:,} px".format(**trial.counts)
    panel.set(title=title, xlabel=said)
for panel in panels:
    panel.set(xticks=[], yticks=[])
figure.savefig(Path(__file__).parents[1] / "docs/images/headline.png", dpi=130)
