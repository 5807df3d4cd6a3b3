"""These modules read a checkpoint's configuration files, without loading its weights."""
