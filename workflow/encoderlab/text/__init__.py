"""These modules handle character spans, and split texts into units, windows and tags."""
