"""One loss a file. Logits are (B, h, w); `points` is 1 at fruit points, -1 at background points and 0 elsewhere."""
