"""Errors, result types, protocols and settings. Imports no torch."""
