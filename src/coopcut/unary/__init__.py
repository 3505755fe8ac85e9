"""From an image and its strokes to the cost of each label."""
