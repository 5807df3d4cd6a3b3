"""The `encoderlab` command has its options in main.py, and a module for each subcommand."""
