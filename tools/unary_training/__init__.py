"""The generated scenes, simulated strokes and networks behind `tools/train_unary.py`."""
