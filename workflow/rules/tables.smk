"""scores -> table"""


rule table:
    """Write one comparison as CSV, LaTeX and Markdown."""
    input:
        needs(Tabulate),
    output:
        Tabulate.patterns(),
    params:
        job=job_file(Tabulate),
    log:
        "results/logs/table/{key}.log",
    resources:
        mem_mb=500,
    shell:
        STEP
