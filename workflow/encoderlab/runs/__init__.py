"""A run leaves these files: dev and test scores, the chosen learning rate, and provenance."""
