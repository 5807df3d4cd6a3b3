"""These modules plan and run Snakemake jobs. The modelling library does not import them."""
