"""What follows a count: review edits, each fruit's size and colour, and the grower's report. No torch."""
