"""Finds the rest of the fruit from a few examples, with heavy frozen networks, for a light one to learn from."""
