"""These modules describe fitted models and implement the two baselines. None needs torch."""
