"""Draw the Gibbs model's density as it gains features, and samples from it."""

import matplotlib.pyplot as plt
import numpy as np

from coopcut.density import GibbsModel, toys

x, y = np.meshgrid(*2 * [np.linspace(-1.5, 1.5, 200)])
figure, rows = plt.subplots(2, 6, figsize=(15, 5.6), layout="constrained")
for panels, toy in zip(rows, [toys.ring, toys.three_blobs], strict=True):
    train, test = toy(3000), toy(10_000, seed=1)
    for panel, count in zip(panels[1:5], [1, 2, 4, 8], strict=True):
        model = GibbsModel(count, min_gain=None, bounds=(-1.5, 1.5)).fit(train)
        density = np.exp(model.score_samples(np.c_[x.ravel(), y.ravel()]))
        panel.pcolormesh(x, y, density.reshape(x.shape), cmap="Blues")
        for direction in model.directions_:
            panel.axline((0, 0), direction, color="tab:orange", linewidth=0.6)
        panel.set_title(f"{count} learned: {-model.score(test):.2f} nats")
    shown = {"Training samples": train, "Gibbs samples": model.sample(3000, method="gibbs")}
    for panel, (name, points) in zip(panels[[0, -1]], shown.items(), strict=True):
        panel.plot(*points.T, ".", markersize=1)
        panel.set_title(name)
plt.setp(rows, xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), xticks=[], yticks=[], aspect="equal")
figure.savefig("gibbs_field.png")
print("Wrote gibbs_field.png")
