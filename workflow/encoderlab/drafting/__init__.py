"""These modules turn a user's files into a task, for `encoderlab init`."""
