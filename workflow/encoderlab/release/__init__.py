"""Export a pretrained encoder as a folder for the Hub."""
