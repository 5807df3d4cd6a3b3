"""fetch -> clean -> label -> split -> audit"""


rule fetch:
    """Find or download one pinned file."""
    input:
        unpack(planned(Fetch)),
    output:
        Fetch.patterns(),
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
        unpack(planned(Clean)),
    output:
        Clean.patterns(),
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
        unpack(planned(Label)),
    output:
        Label.patterns(),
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
        unpack(planned(Split)),
    output:
        Split.patterns(),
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
        unpack(viewed(planner.data)),
    output:
        Audit.patterns(),
    log:
        "results/logs/audit/{key}.log",
    priority: 2
    resources:
        mem_mb=1000,
    shell:
        STEP
