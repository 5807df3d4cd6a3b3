"""Reading another system's predictions beside the gold, for `encoderlab score`."""
