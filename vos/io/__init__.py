"""Video, masks, label formats, data sets and overlays. Imports no torch."""
