"""Neural networks. Each is an input layer, a context layer and an output layer."""
