"""Pick the texts that are worth labelling, and read the sheets that people have filled in."""
