"""From the catalogue to jobs: what each one reads, and the folder that it writes."""
