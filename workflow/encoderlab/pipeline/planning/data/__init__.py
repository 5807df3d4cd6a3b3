"""Plan the jobs that prepare and extend a task's data."""
