"""These modules hold the training loop, its optimiser and its checkpoints."""
