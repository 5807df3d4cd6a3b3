"""The `encoderlab` command."""
