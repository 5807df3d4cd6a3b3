"""These modules load pretrained transformers, tokenize for them, and cache their output."""
