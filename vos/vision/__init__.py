"""Regions, scaling and the motion between frames, in NumPy and OpenCV."""
