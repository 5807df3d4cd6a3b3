"""A probe is a linear model on one vector for each text."""
