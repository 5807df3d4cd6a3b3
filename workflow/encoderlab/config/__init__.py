"""Define the schema of config.yaml, and validate a config against it."""
