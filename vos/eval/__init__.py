"""J, F, counts, protocols and reports. Imports no torch."""
