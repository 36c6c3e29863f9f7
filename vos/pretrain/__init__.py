"""Cycle-consistency pretraining on unlabelled video."""
