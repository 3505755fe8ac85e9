"""Recall y from x, and both values of x from y, on a sine wave with outliers."""

import matplotlib.pyplot as plt
import numpy as np

from coopcut.density import KernelPCAPotential, toys

points = toys.sine_wave()
model = KernelPCAPotential(sigma=0.3, n_components=15, n_reduced=85).fit(points)
curve = model.complete([[x, np.nan] for x in np.linspace(0.1, 6.2, 30)])
arcsines = model.recall([np.nan, 0.5])[:2]

x, y = np.meshgrid(np.linspace(-0.3, 6.6, 276), np.linspace(-1.7, 1.7, 136))
field = model.potential(np.c_[x.ravel(), y.ravel()]).reshape(x.shape)
figure, panel = plt.subplots(figsize=(9, 4.6), layout="constrained")
figure.colorbar(panel.pcolormesh(x, y, field, cmap="Blues_r"), label="potential")
panel.plot(*points.T, ".", color="grey", markersize=3, label="samples")
panel.plot(*curve.T, "o", color="tab:orange", markersize=4, label="y recalled from x")
panel.plot(*arcsines.T, "*", color="tab:red", markersize=14, label="x recalled from y = 0.5")
error = np.sqrt(np.mean((curve[:, 1] - np.sin(curve[:, 0])) ** 2))
panel.set(title=f"Recall: RMS error {error:.3f}", xlabel="x", ylabel="y", aspect="equal")
figure.legend(loc="outside lower center", ncols=3)
figure.savefig("kernel_pca_recall.png")
print("Wrote kernel_pca_recall.png")
