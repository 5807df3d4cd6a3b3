"""Each module reads one format into rows of named cells. `formats.parse` chooses among them."""
