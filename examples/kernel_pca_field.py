"""Draw the spherical and cylindrical potentials of a ring, a line and a square."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from coopcut.density import KernelPCAPotential, toys

points = toys.ring_line_square()
full = KernelPCAPotential(sigma=0.3, n_components=40).fit(points)
reduced = KernelPCAPotential(sigma=0.3, n_components=40, n_reduced=85).fit(points)
potentials = {
    "Spherical": partial(full.potential, kind="spherical"),
    f"Cylindrical, {full.explained_variance_ratio_.sum():.1%} of the variance": full.potential,
    "Cylindrical, reduced set of 85": reduced.potential,
}

x, y = np.meshgrid(np.linspace(0, 6.7, 268), np.linspace(0, 3, 120))
figure, panels = plt.subplots(3, figsize=(7, 9), layout="constrained")
for panel, (name, potential) in zip(panels, potentials.items(), strict=True):
    field = potential(np.c_[x.ravel(), y.ravel()]).reshape(x.shape)
    figure.colorbar(panel.pcolormesh(x, y, field, cmap="Blues_r"), label="potential")
    # The contour that encloses as much area as the true shape.
    level = np.quantile(field, toys.RING_LINE_SQUARE_AREA / (6.7 * 3))
    panel.contour(x, y, field, [level], colors="tab:orange")
    panel.plot(*points.T, ".", color="white", markersize=2)
    panel.set(title=f"{name}: Q = {toys.quality(potential, points):.1f}", aspect="equal")
panels[-1].plot(*reduced.centres_.T, "+", color="tab:red")
figure.savefig("kernel_pca_field.png")
print("Wrote kernel_pca_field.png")
