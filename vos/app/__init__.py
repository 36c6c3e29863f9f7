"""The page behind `vos app`: a local server over the jobs in `vos.pipeline`, and the files in `static`."""
