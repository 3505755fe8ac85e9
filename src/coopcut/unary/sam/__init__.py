"""Segment Anything as evidence: `network` runs it, and `guide` prompts it from strokes."""
