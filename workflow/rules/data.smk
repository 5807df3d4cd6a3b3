"""fetch -> clean -> label -> split -> audit"""


rule fetch:
    """Find or download one pinned file."""
    input:
        needs(Fetch),
    output:
        Fetch.patterns(),
    params:
        job=job_file(Fetch),
    log:
        "results/logs/fetch/{key}.log",
    priority: 3
    resources:
        mem_mb=200,
    shell:
        STEP


rule clean:
    """Read a task's files; in a crawl, remove markup, boilerplate and duplicates."""
    input:
        needs(Clean),
    output:
        Clean.patterns(),
    params:
        job=job_file(Clean),
    log:
        "results/logs/clean/{key}.log",
    priority: 2
    resources:
        mem_mb=1000,
    shell:
        STEP


rule label:
    """Turn targets or listed names into spans."""
    input:
        needs(Label),
    output:
        Label.patterns(),
    params:
        job=job_file(Label),
    log:
        "results/logs/label/{key}.log",
    priority: 2
    resources:
        mem_mb=1000,
    shell:
        STEP


rule split:
    """Cut examples into train, dev and test."""
    input:
        needs(Split),
    output:
        Split.patterns(),
    params:
        job=job_file(Split),
    log:
        "results/logs/split/{key}.log",
    priority: 2
    resources:
        mem_mb=1000,
    shell:
        STEP


rule audit:
    """Put a task's splits under results/data and account for every row."""
    input:
        needs(Audit),
    output:
        Audit.patterns(),
    params:
        job=job_file(Audit),
    log:
        "results/logs/audit/{key}.log",
    priority: 2
    resources:
        mem_mb=1000,
    shell:
        STEP
