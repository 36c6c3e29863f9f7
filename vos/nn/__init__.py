"""Encoders, the matching kernel, weights on disk, device and precision."""
