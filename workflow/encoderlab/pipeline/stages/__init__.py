"""One module for each group of rules: what a job records, reads, asks for and runs."""
