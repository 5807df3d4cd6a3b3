"""From rows to labelled train, dev and test examples: cleaning, labelling, splitting, auditing."""
