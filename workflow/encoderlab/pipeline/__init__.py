"""Everything that knows of jobs and of Snakemake. The library below imports none of it."""
