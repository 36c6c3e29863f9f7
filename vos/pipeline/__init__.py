"""Jobs that compose the stages and write results."""
