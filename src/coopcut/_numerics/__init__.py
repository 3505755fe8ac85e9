"""Fast array routines that the parts share.

A plane is a float32 array of shape (depth, rows, columns), with depth 1 in 2-D. Planes stack
along a first axis, and a list of points is likewise (features, count).
"""
