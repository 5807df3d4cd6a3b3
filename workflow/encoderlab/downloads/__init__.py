"""Downloads of pinned files, and of models and data sets from the Hugging Face Hub."""
