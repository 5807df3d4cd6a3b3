"""These stages prepare, check and extend a task's data."""
