"""The model behind `output: targets`, which ranks all short strings of a text."""
