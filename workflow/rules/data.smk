# clean -> label -> split -> audit -> audit_page


checkpoint generated_file:
    """Wait for a file that another rule makes, since its content names the jobs that read it."""
    input:
        lambda wildcards: session.generated_files[wildcards.key],
    output:
        touch("results/work/generated/{key}.done"),


rule clean:
    """Read a task's files; in a crawl, remove markup, boilerplate and duplicates."""
    input:
        unpack(job_of("clean")),
        downloads=input_of("clean", "downloads"),
    output:
        rows="results/work/cleaned/{key}/rows.jsonl",
        dropped="results/work/cleaned/{key}/dropped.jsonl",
        files="results/work/cleaned/{key}/files.jsonl",
    log:
        "results/logs/clean/{key}.log",
    priority: 2
    retries: 0
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=1000,
    shell:
        STEP + " {input.job:q} --log {log:q} --gpus 0"


use rule clean as label with:
    """Turn targets or listed names into spans."""
    input:
        unpack(job_of("label")),
        rows=input_of("label", "rows"),
        training_rows=input_of("label", "training_rows"),
        downloads=input_of("label", "downloads"),
    output:
        examples="results/work/labelled/{key}/examples.jsonl",
        dropped="results/work/labelled/{key}/dropped.jsonl",
    log:
        "results/logs/label/{key}.log",
    localrule: True


use rule clean as split with:
    """Cut examples into train, dev and test."""
    input:
        unpack(job_of("split")),
        examples=input_of("split", "examples"),
    output:
        train="results/work/splits/{key}/train.jsonl",
        dev="results/work/splits/{key}/dev.jsonl",
        test="results/work/splits/{key}/test.jsonl",
    log:
        "results/logs/split/{key}.log",
    localrule: True


use rule clean as audit with:
    """Put a task's splits under results/data and account for every row."""
    input:
        unpack(job_of("audit")),
        ledgers=input_of("audit", "ledgers"),
        splits=input_of("audit", "splits"),
    output:
        audit="results/data/{key}/audit.json",
        dropped="results/data/{key}/dropped.jsonl",
        train="results/data/{key}/train.jsonl",
        dev="results/data/{key}/dev.jsonl",
        test="results/data/{key}/test.jsonl",
    log:
        "results/logs/audit/{key}.log",
    localrule: True


use rule clean as audit_page with:
    """Show a task's audit, and how each model would read its texts."""
    input:
        unpack(job_of("audit_page")),
        audit=input_of("audit_page", "audit"),
        statistics=input_of("audit_page", "statistics"),
    output:
        page="results/data/{key}/audit.html",
    log:
        "results/logs/audit_page/{key}.log",
    localrule: True
    resources:
        mem_mb=1500,
