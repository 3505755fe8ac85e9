"""Learn a shape from masks, and complete an object that a bar partly hides."""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, transform

import coopcut

rng = np.random.default_rng(0)
outline = np.pad(~data.horse()[::2, ::2], 30)


def horse():
    """scikit-image's silhouette (CC0, by Andreas Preuss), stretched and sheared at random."""
    bend = transform.AffineTransform(scale=rng.uniform(0.9, 1.1, 2), shear=rng.normal(0, 0.06))
    return transform.warp(outline, bend, order=0)


model = coopcut.train(shapes=[horse() for _ in range(20)])

image = np.where(outline[..., None], [0.5, 0.3, 0.2], [0.4, 0.6, 0.3])
image[:, 105:140] = 0.9
image += rng.normal(0, 0.03, image.shape)
strokes = np.zeros(outline.shape, np.uint8)
strokes[92:96, 65:100] = strokes[92:96, 145:175] = 2
strokes[14:18, 20:95] = strokes[205:209, 150:240] = 1

masks = {
    "Strokes": strokes,
    "Strokes alone": coopcut.segment(image, strokes),
    "With the shape": coopcut.segment(image, strokes, model=model),
}
figure, panels = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
for panel, (title, mask) in zip(panels, masks.items(), strict=True):
    panel.imshow(image.clip(0, 1))
    panel.contour(mask > 0, [0.5], colors="magenta")
    panel.set(title=title, xticks=[], yticks=[])
figure.savefig("shape_prior.png")
print("Wrote shape_prior.png")
