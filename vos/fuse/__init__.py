"""Fusion of propagated masks with a frame model's."""
