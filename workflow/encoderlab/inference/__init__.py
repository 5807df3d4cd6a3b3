"""Load a trained model, predict with it, and export it."""
