"""A student is a small model that learns a teacher's answers."""
