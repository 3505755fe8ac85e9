"""Correct a photo taken under a warm lamp from the chart in it, and export the map as a .cube."""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from coopcut import color

scene = data.astronaut() / 255
patches = color.Chart.named("classic").colors.clip(0, 1).reshape(4, 6, 3)
scene[380:500, 20:200] = np.kron(patches, np.pad(np.ones((26, 26, 1)), [(2, 2), (2, 2), (0, 0)]))
lamp = np.array([[0.8, 0.1, 0.02], [0.15, 0.5, 0.05], [0.02, 0.05, 0.2]])
photo = np.rint(255 * (scene**2.2 @ lamp) ** (1 / 2.2)).astype(np.uint8)

fit = color.fit_chart(photo, corners=[(380, 20), (380, 200), (500, 200), (500, 20)])
print(fit.summary)
color.save_map("color_chart.cube", fit.color_map)

figure, axes = plt.subplots(1, 2, figsize=(8, 4.3), layout="constrained")
pictures = {"Under the lamp": photo, "Corrected": fit.color_map.apply(photo)}
for axis, (title, picture) in zip(axes, pictures.items(), strict=True):
    axis.imshow(picture)
    axis.set(title=title, xticks=[], yticks=[])
figure.savefig("color_chart.png")
print("Wrote color_chart.png and color_chart.cube")
