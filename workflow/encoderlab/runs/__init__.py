"""A run leaves these files: dev and test scores, the chosen settings, and provenance."""
