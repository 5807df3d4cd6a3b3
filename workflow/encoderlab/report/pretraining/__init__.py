"""What a table says of the vectors, tokenizers and encoders that were pretrained for it."""
