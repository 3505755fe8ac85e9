"""Divide a ramp and a hard-edged shadow out of a photo, and print a piecewise-affine model."""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from coopcut import color

cat = data.chelsea()
rows, columns = np.indices(cat.shape[:2])
light = (1 - rows / 600) * np.where(columns + 0.4 * rows > 300, 0.4, 1)
photo = np.rint(cat * light[..., None])
corrected, field = color.remove_shading(photo)

# The same kind of light, as an if/else list learned from 400 readings.
places = np.random.default_rng(0).integers(0, light.shape, (400, 2))
model = color.PiecewiseAffineModel(tolerance=0.005).fit(places, light[tuple(places.T)])
print(model.describe(["row", "column"]))

figure, axes = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
pictures = {"Shaded": photo / 255, "Fitted light": field, "Corrected": corrected / 255}
for axis, (title, picture) in zip(axes, pictures.items(), strict=True):
    axis.imshow(picture.clip(0, 1), cmap="gray", vmin=0, vmax=1)
    axis.set(title=title, xticks=[], yticks=[])
figure.savefig("color_shading.png")
print("Wrote color_shading.png")
