# Everything that needs a network. On a cluster it runs on the login node.


rule fetch:
    """Find or download one pinned file."""
    input:
        after=input_of("fetch", "after"),
    output:
        receipt="results/work/sources/{key}/receipt.json",
    log:
        "results/logs/fetch/{key}.log",
    priority: 3
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=200,
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus 0 2>&1 | {TEE} {{log:q}}"


use rule fetch as fetch_split with:
    """Save one split of a Hub data set."""
    input:
        after=input_of("fetch_split", "after"),
    output:
        rows="results/work/datasets/{key}/rows.parquet",
    log:
        "results/logs/fetch_split/{key}.log",
    localrule: True
    resources:
        mem_mb=1000,


use rule fetch as fetch_corpus with:
    """Copy a Hub data set's text to disk."""
    input:
        after=input_of("fetch_corpus", "after"),
    output:
        manifest="results/work/corpora/{key}/corpus.json",
    log:
        "results/logs/fetch_corpus/{key}.log",
    localrule: True
    resources:
        mem_mb=2000,


use rule fetch as fetch_encoder with:
    """Download a Hub model and record its commit."""
    input:
        after=input_of("fetch_encoder", "after"),
    output:
        commit="results/work/encoders/{key}/checkpoint.json",
    log:
        "results/logs/fetch_encoder/{key}.log",
    localrule: True
    resources:
        mem_mb=500,


use rule fetch as refetch with:
    """Download deleted files again, exactly as they were pinned."""
    input:
        after=input_of("refetch", "after"),
    output:
        done="results/work/refetched/{key}/done.txt",
    log:
        "results/logs/refetch/{key}.log",
    localrule: True
    resources:
        mem_mb=2000,
