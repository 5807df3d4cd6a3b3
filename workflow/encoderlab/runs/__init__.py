"""The files that a run leaves: dev and test scores, the chosen learning rate, provenance."""
