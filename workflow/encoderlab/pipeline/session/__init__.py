"""One call of Snakemake: what the rules ask, and what happens at its start and end."""
