"""These stages make tokenizers, word vectors and encoders from text."""
