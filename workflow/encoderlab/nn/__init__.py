"""Each neural network here is made of an input layer, a context layer and an output layer."""
