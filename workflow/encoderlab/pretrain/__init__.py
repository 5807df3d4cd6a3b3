"""What the pipeline learns from unlabelled text."""
