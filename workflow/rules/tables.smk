# scores -> table


rule table:
    """Write one comparison as CSV, LaTeX, Markdown and a report with plots."""
    input:
        needs(Tabulate),
    output:
        Tabulate.patterns(),
    log:
        Tabulate.log_pattern(),
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=500,
    params:
        job=job_file(Tabulate),
    shell:
        LOCAL_STEP
