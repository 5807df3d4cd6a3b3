"""These methods take the place of the usual ones on a task that searches documents."""
