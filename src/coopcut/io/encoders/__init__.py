"""One writer for each format, which masks and corrected images share."""
