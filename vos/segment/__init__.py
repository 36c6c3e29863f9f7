"""Frame models, trained from masks or from points."""
