"""Show what the strokes have not seen, and flag images unlike a model's training images."""

import matplotlib.pyplot as plt
from scipy.ndimage import gaussian_filter

import coopcut
from coopcut.samples import beetle

sample = beetle()
stained = sample.image.copy()
stained[40:100, 330:400] = stained[40:100, 330:400] * [0.9, 0.3, 0.5]

segmenter = coopcut.Segmenter(stained)
segmenter.update(sample.scribbles)
novelty = segmenter.novelty()

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.imshow(stained)
left.contour(sample.scribbles > 0, [0.5], colors="white")
right.imshow(novelty.map, cmap="magma", vmin=0, vmax=1)
if novelty.suggestion:
    right.plot(*novelty.suggestion[::-1], "co", fillstyle="none", markersize=18)
left.set_title("Strokes")
right.set_title("Novelty, and where to paint next")
figure.savefig("novelty.png")
print("Wrote novelty.png")

model = coopcut.train([sample.image], [sample.scribbles], effort=0)
for name, image in {
    "mirrored": sample.image[:, ::-1],
    "out of focus": gaussian_filter(sample.image, (2, 2, 0)),
    "with red and blue swapped": sample.image[..., ::-1],
}.items():
    score, reason = coopcut.Segmenter(image, model=model).unfamiliarity()
    print(f"{name}: {score:.1f},", reason if score > 1 else "ordinary")
