# fetch -> clean -> label -> split -> audit -> audit_page


rule fetch:
    """Find or download one pinned file."""
    input:
        needs(Fetch),
    output:
        Fetch.patterns(),
    log:
        Fetch.log_pattern(),
    priority: 3
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=200,
    params:
        job=job_file(Fetch),
    shell:
        LOCAL_STEP


rule fetch_split:
    """Save one split of a Hub data set."""
    input:
        needs(FetchSplit),
    output:
        FetchSplit.patterns(),
    log:
        FetchSplit.log_pattern(),
    priority: 3
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1000,
    params:
        job=job_file(FetchSplit),
    shell:
        LOCAL_STEP


rule clean:
    """Read a task's files; in a crawl, remove markup, boilerplate and duplicates."""
    input:
        needs(Clean),
    output:
        Clean.patterns(),
    log:
        Clean.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1000,
    params:
        job=job_file(Clean),
    shell:
        LOCAL_STEP


rule label:
    """Turn targets or listed names into spans."""
    input:
        needs(Label),
    output:
        Label.patterns(),
    log:
        Label.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1000,
    params:
        job=job_file(Label),
    shell:
        LOCAL_STEP


rule split:
    """Cut examples into train, dev and test."""
    input:
        needs(Split),
    output:
        Split.patterns(),
    log:
        Split.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1000,
    params:
        job=job_file(Split),
    shell:
        LOCAL_STEP


rule audit:
    """Put a task's splits under results/data and account for every row."""
    input:
        needs(Audit),
    output:
        Audit.patterns(),
    log:
        Audit.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1000,
    params:
        job=job_file(Audit),
    shell:
        LOCAL_STEP


rule audit_page:
    """Show a task's audit, and how each model would read its texts."""
    input:
        needs(AuditPage),
    output:
        AuditPage.patterns(),
    log:
        AuditPage.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1500,
    params:
        job=job_file(AuditPage),
    shell:
        LOCAL_STEP
