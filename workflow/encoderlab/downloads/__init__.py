"""Download pinned files, and models and data sets from the Hugging Face Hub."""
