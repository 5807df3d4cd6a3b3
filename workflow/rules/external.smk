# register -> grade, for a system that ran elsewhere


rule register:
    """Record which files hold a system's answers."""
    input:
        downloads=input_of("register", "downloads"),
        after=input_of("register", "after"),
    output:
        selection="results/external/{key}/selection.json",
        provenance="results/external/{key}/provenance.json",
    log:
        "results/logs/register/{key}.log",
    retries: 0
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=500,
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus 0 2>&1 | {TEE} {{log:q}}"


use rule register as grade with:
    """Match one file of answers to the test split, and score it."""
    input:
        selection=input_of("grade", "selection"),
        splits=input_of("grade", "splits"),
        ledger=input_of("grade", "ledger"),
        downloads=input_of("grade", "downloads"),
        after=input_of("grade", "after"),
    output:
        scores="results/external/{key}/scores.json",
        predictions="results/external/{key}/predictions.jsonl",
    log:
        "results/logs/grade/{key}.log",
    wildcard_constraints:
        key=r".+/seed\d+",
    localrule: True
    resources:
        mem_mb=1500,
