"""This package serves one call of Snakemake: the rules' inputs and resources, and its hooks."""
