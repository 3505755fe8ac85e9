"""The parts of a session: the chosen image, its live mask, and the recovery copies."""
