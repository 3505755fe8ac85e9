"""Images larger than memory, cut in overlapping tiles that share every global quantity."""
