"""The job pages' pictures, drawn from the files that those pages write. job_pages.py calls this."""

import csv
import io
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure
from scipy import ndimage

from coopcut.io import read_image
from coopcut.measure import label_colors

PANEL_INCHES = 3.4


def read(name):
    return read_image(name).data


def show(panel, title, image, labels=None, opacity=1.0):
    panel.imshow(image, cmap="gray")
    if labels is not None:
        panel.imshow(np.dstack([label_colors(labels) / 255, opacity * (labels > 0)]))
    panel.set(title=title, xticks=[], yticks=[])


def strokes_and_mask(panels, image, strokes, mask):
    show(panels[0], "Simulated strokes", image, strokes)
    show(panels[1], "The mask", image, mask, 0.6)


def cells(panels):
    strokes_and_mask(panels, *map(read, ["cells.tif", "cells-strokes.tif", "cells-mask.tif"]))


def network(panels):
    strokes = ndimage.grey_dilation(read("retina-strokes.png"), 3)
    # The green channel shows the vessels best, and leaves red free for the strokes.
    show(panels[0], "Simulated strokes", read("retina.png")[..., 1], strokes)
    show(panels[1], "The mask", read("retina-mask.png") == 0)


def classes(panels):
    strokes_and_mask(panels, *map(read, ["nerve.tif", "nerve-strokes.tif", "nerve-mask.tif"]))


def volume(panels):
    image, strokes, mask = map(read, ["stack.tif", "stack-strokes.tif", "stack-mask.tif"])
    show(panels[0], "Simulated strokes on slice 12", image[12], strokes[12])
    for panel, depth in zip(panels[1:], (12, 7), strict=True):
        show(panel, f"The mask in slice {depth}", image[depth], mask[depth], 0.6)


def series(panels):
    image, strokes, mask = map(read, ["movie.tif", "movie-strokes.tif", "movie-mask.tif"])
    show(panels[0], "Simulated strokes on frame 0", image[0], strokes[0])
    for panel, time in zip(panels[1:], (0, 2, 4), strict=True):
        show(panel, f"Frame {time}", image[time], mask[time], 0.6)
        for number in np.unique(mask[time])[1:]:
            row, column = np.argwhere(mask[time] == number).mean(axis=0)
            panel.text(column, row, number, ha="center", va="center", weight="bold")


def folder(panels):
    with Path("masks/summary.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    for panel, condition in zip(panels, ("control", "treated"), strict=False):
        name = f"{condition}/field2"
        show(panel, name, read(f"images/{name}.tif"), read(f"masks/{name}.png"), 0.6)
    conditions = [row["image"].partition("/")[0] for row in rows]
    panels[2].plot(conditions, [int(row["objects"]) for row in rows], "o")
    panels[2].set(title="Nuclei in each field", xlim=(-0.5, 1.5), ylim=(0, 50))


def draw_pictures(folder_of_pictures):
    for draw, count in {cells: 2, network: 2, classes: 2, volume: 3, series: 4, folder: 3}.items():
        figure = Figure(figsize=(count * PANEL_INCHES, PANEL_INCHES + 0.3), layout="constrained")
        draw(figure.subplots(1, count))
        figure.savefig(file := io.BytesIO(), dpi=100 if count == 2 else 80)
        picture = PIL.Image.open(file).convert("RGB")
        small = picture.quantize(96, PIL.Image.Quantize.FASTOCTREE, dither=PIL.Image.Dither.NONE)
        small.save(folder_of_pictures / f"{draw.__name__}.png", optimize=True)
