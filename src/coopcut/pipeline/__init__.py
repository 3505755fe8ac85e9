"""The steps between an image with its strokes and a mask. `coopcut.segmenter` runs them."""
