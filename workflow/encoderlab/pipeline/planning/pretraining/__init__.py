"""Plan the jobs that read corpora, and that make something from them."""
