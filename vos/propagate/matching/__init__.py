"""The `fast` and `accurate` presets: labels follow the best feature matches in a few remembered frames."""
