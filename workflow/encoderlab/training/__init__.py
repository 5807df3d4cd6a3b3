"""Features, trials, selection on dev and the test."""
