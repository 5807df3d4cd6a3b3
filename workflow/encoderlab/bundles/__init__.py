"""Pack a table with all that its numbers follow from, and recompute them from such a bundle."""
