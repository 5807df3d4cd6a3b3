"""`encoderlab init` writes a short, commented config, for a user's files or for a suite."""
