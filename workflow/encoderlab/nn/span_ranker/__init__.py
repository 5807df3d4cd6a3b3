"""The span ranker is the model behind `output: targets`. It ranks all short strings of a text."""
