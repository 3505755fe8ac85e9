"""Sweep the smoothness on a bundled sample, and watch graph cut lose the beetle's legs."""

import matplotlib.pyplot as plt

from coopcut import Settings, samples
from coopcut.evaluate import METHODS, sweep

beetle = samples.beetle()
grid = [Settings().smoothness * factor for factor in (0.04, 0.2, 1, 5)]
methods = ["graphcut", "coopcut"]
found = sweep(beetle.image, beetle.scribbles, beetle.truth, methods=methods, grid=grid)

figure, rows = plt.subplots(2, len(grid), figsize=(12, 5.2), layout="constrained")
for panels, method in zip(rows, methods, strict=True):
    panels[0].set_ylabel(METHODS[method])
    for panel, trial in zip(panels, found.of(method), strict=True):
        panel.imshow(trial.mask > 0, cmap="gray")
        panel.set_title(f"λ {trial.smoothness:g}: thin IoU {trial.scores['thin_iou']:.0f}")
plt.setp(rows, xticks=[], yticks=[])
figure.savefig("compare_sample.png")
print("Wrote compare_sample.png")
