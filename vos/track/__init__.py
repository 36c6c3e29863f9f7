"""From detections, propagation and fusion to tracks and the count."""
