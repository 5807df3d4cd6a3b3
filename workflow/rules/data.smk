# clean -> label -> review -> split -> audit -> audit_page


checkpoint generated_file:
    """Wait for a file that another rule makes, since its content names the jobs that read it."""
    input:
        lambda wildcards: invocation.generated_files[wildcards.key],
    output:
        touch("results/work/generated/{key}.done"),


rule clean:
    """Read a task's files; in a crawl, remove markup, boilerplate and duplicates."""
    input:
        downloads=input_of("clean", "downloads"),
        after=input_of("clean", "after"),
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
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus 0 2>&1 | {TEE} {{log:q}}"


use rule clean as label with:
    """Turn targets or listed names into spans."""
    input:
        rows=input_of("label", "rows"),
        training_rows=input_of("label", "training_rows"),
        downloads=input_of("label", "downloads"),
        after=input_of("label", "after"),
    output:
        examples="results/work/labelled/{key}/examples.jsonl",
        dropped="results/work/labelled/{key}/dropped.jsonl",
    log:
        "results/logs/label/{key}.log",
    localrule: True


use rule clean as review with:
    """Give or replace answers from the sheets in a task's `reviewed` folder."""
    input:
        examples=input_of("review", "examples"),
        files=input_of("review", "files"),
        after=input_of("review", "after"),
    output:
        examples="results/work/reviewed/{key}/examples.jsonl",
        dropped="results/work/reviewed/{key}/dropped.jsonl",
        files="results/work/reviewed/{key}/files.jsonl",
    log:
        "results/logs/review/{key}.log",
    localrule: True


use rule clean as split with:
    """Cut examples into train, dev and test."""
    input:
        examples=input_of("split", "examples"),
        after=input_of("split", "after"),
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
        ledgers=input_of("audit", "ledgers"),
        splits=input_of("audit", "splits"),
        after=input_of("audit", "after"),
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
        audit=input_of("audit_page", "audit"),
        statistics=input_of("audit_page", "statistics"),
        after=input_of("audit_page", "after"),
    output:
        page="results/data/{key}/audit.html",
    log:
        "results/logs/audit_page/{key}.log",
    localrule: True
    resources:
        mem_mb=1500,


use rule clean as gather_unlabelled with:
    """Read a task's unlabelled texts, and add its rows that have an empty answer."""
    input:
        files=input_of("gather_unlabelled", "files"),
        rows=input_of("gather_unlabelled", "rows"),
        after=input_of("gather_unlabelled", "after"),
    output:
        texts="results/work/unlabelled/{key}/texts.jsonl",
    log:
        "results/logs/gather_unlabelled/{key}.log",
    localrule: True


use rule clean as sift_unlabelled with:
    """Leave out of the unlabelled texts a task's dev and test texts, and their twins."""
    input:
        texts=input_of("sift_unlabelled", "texts"),
        splits=input_of("sift_unlabelled", "splits"),
        after=input_of("sift_unlabelled", "after"),
    output:
        texts="results/work/sifted/{key}/texts.jsonl",
    log:
        "results/logs/sift_unlabelled/{key}.log",
    localrule: True


use rule clean as gather_documents with:
    """Put the documents that a task searches into one file."""
    input:
        downloads=input_of("gather_documents", "downloads"),
        after=input_of("gather_documents", "after"),
    output:
        documents="results/work/documents/{key}/documents.sqlite",
        counts="results/work/documents/{key}/documents.json",
    log:
        "results/logs/gather_documents/{key}.log",
    localrule: True
