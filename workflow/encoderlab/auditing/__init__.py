"""The audit as a page, with how each model would read a task's texts."""
