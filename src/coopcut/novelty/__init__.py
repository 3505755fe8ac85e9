"""What is unlike anything seen: parts of an image in `places`, and whole images in `images`."""
