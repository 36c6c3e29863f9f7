"""Redrawing small objects' outlines with a pretraining run's refiner."""
