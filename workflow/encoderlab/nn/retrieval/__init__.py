"""A dual encoder ranks documents by their vectors, and learns from contrasts between them."""
