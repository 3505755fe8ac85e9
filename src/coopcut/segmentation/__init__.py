"""The steps of a segmentation in order, and the `Segmenter` that caches them."""
