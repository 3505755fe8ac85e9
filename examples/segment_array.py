"""Segment a photo from strokes, then correct it, as the widget does."""

import matplotlib.pyplot as plt

import coopcut
from coopcut.samples import tripod

sample = tripod()
strokes = sample.scribbles.copy()  # 0 unlabelled, 1 background, 2 object

# `coopcut.segment(image, strokes)` does this in one go. A Segmenter keeps what it can reuse.
segmenter = coopcut.Segmenter(sample.image)
first = segmenter.update(strokes)
strokes[225:245, 320:345] = 1
second = segmenter.update(strokes)

figure, panels = plt.subplots(1, 2, figsize=(9, 4.5), layout="constrained")
for panel, mask in zip(panels, (first, second), strict=True):
    panel.imshow(sample.image, cmap="gray")
    panel.contour(mask > 0, [0.5], colors="red", linewidths=0.8)
    panel.set(xticks=[], yticks=[])
figure.savefig("segment_array.png")
print("Wrote segment_array.png")
