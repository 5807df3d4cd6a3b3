"""Each kind of task has its own network, which adds a head, a loss and a way of decoding."""
