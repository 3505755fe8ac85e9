"""The labels of a plane of seeds, in which object i is `FIRST_OBJECT + i`."""

UNSEEDED, BACKGROUND, FIRST_OBJECT = 0, 1, 2
