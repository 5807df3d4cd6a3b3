"""The typed entries of the catalogue and their validation."""
