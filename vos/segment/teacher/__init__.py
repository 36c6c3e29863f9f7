"""Pseudo-labelling: heavy frozen networks find the rest of the fruit from a few examples, to train a light one."""
