"""SAM 2.1 (Ravi et al. 2024) on a small window an object, and first masks from clicks and boxes."""
