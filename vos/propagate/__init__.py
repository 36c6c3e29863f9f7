"""Trackers that carry masks through a video."""
