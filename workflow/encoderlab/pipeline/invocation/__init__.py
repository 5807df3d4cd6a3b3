"""The link to one call of Snakemake: the rules' inputs and resources, and its hooks."""
