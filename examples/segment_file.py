"""Segment one image file from red and blue strokes on white.

The same from a shell:

    coopcut segment beetle.png --scribbles beetle-strokes.png --out beetle-mask.png
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import coopcut
from coopcut.measure import measure_objects
from coopcut.samples import beetle

Path("out").mkdir(exist_ok=True)
folder = Path(tempfile.mkdtemp(prefix="file-", dir="out"))

sample = beetle()
white_blue_red = np.array([(255, 255, 255), (0, 0, 255), (255, 0, 0)], np.uint8)
Image.fromarray(sample.image).save(folder / "beetle.png")
Image.fromarray(white_blue_red[sample.scribbles]).save(folder / "beetle-strokes.png")

result = coopcut.segment_file(
    folder / "beetle.png", folder / "beetle-mask.png", scribbles=folder / "beetle-strokes.png"
)
(found,) = measure_objects(result.labels)
print(
    f"Wrote {folder / 'beetle-mask.png'}: {found.pixels} pixels, skeleton {found.length:.0f} long."
)
