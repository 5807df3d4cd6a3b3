"""The schema of config.yaml, and its validation."""
