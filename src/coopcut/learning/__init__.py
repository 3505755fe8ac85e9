"""Models: training them, and their file."""
