"""Character spans, and the units, windows and tags through which models see them."""
