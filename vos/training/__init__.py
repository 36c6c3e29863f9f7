"""The one training loop, run folders and resume."""
