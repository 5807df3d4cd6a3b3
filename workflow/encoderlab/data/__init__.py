"""From files to labelled train, dev and test examples."""
