"""scores -> table"""


rule table:
    """Write one comparison as CSV, LaTeX and Markdown."""
    input:
        unpack(viewed(planner.table)),
    output:
        Tabulate.patterns(),
    log:
        "results/logs/table/{key}.log",
    resources:
        mem_mb=500,
    shell:
        STEP
