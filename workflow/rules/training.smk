# encode -> train -> select -> test


rule train:
    """Train one model at one length, with one seed and one point of its grid."""
    input:
        train=input_of("train", "train"),
        dev=input_of("train", "dev"),
        encoder=input_of("train", "encoder"),
        features=input_of("train", "features"),
        runs=input_of("train", "runs"),
        corpora=input_of("train", "corpora"),
        after=input_of("train", "after"),
    output:
        trial="results/work/trials/{key}/trial.json",
        predictions="results/work/trials/{key}/dev-predictions.jsonl",
    log:
        "results/logs/train/{key}.log",
    conda:
        conda_env
    threads: job_threads
    resources:
        **job_resources,
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus {{resources.gpu}} --gpu-shares {{resources.gpu_shares}} "
        f"2>&1 | {TEE} {{log:q}}"


use rule train as encode with:
    """Cache a frozen encoder's output for one split."""
    input:
        examples=input_of("encode", "examples"),
        encoder=input_of("encode", "encoder"),
        after=input_of("encode", "after"),
    output:
        manifest="results/work/features/{key}/features.json",
    log:
        "results/logs/encode/{key}.log",
    priority: 1


use rule train as encode_documents with:
    """Encode one shard of a task's documents."""
    input:
        documents=input_of("encode_documents", "documents"),
        encoder=input_of("encode_documents", "encoder"),
        after=input_of("encode_documents", "after"),
    output:
        summary="results/work/features/{key}/index.json",
        vectors="results/work/features/{key}/vectors.npy",
    log:
        "results/logs/encode_documents/{key}.log",
    priority: 1


use rule train as index with:
    """Give a chosen model the documents that its trial has not indexed."""
    input:
        selection=input_of("index", "selection"),
        examples=input_of("index", "examples"),
        encoder=input_of("index", "encoder"),
        features=input_of("index", "features"),
        after=input_of("index", "after"),
    output:
        outcome="results/work/indexes/{key}/outcome.json",
        predictions="results/work/indexes/{key}/dev-predictions.jsonl",
    log:
        "results/logs/index/{key}.log",


use rule train as memorise with:
    """Build the baseline."""
    input:
        train=input_of("memorise", "train"),
        dev=input_of("memorise", "dev"),
        encoder=input_of("memorise", "encoder"),
        features=input_of("memorise", "features"),
        runs=input_of("memorise", "runs"),
        corpora=input_of("memorise", "corpora"),
        after=input_of("memorise", "after"),
    output:
        trial="results/work/baselines/{key}/trial.json",
        predictions="results/work/baselines/{key}/dev-predictions.jsonl",
    log:
        "results/logs/memorise/{key}.log",
    group:
        group_of("memorise")


use rule train as combine with:
    """Choose an ensemble's members and weights on dev."""
    input:
        train=input_of("combine", "train"),
        dev=input_of("combine", "dev"),
        encoder=input_of("combine", "encoder"),
        features=input_of("combine", "features"),
        runs=input_of("combine", "runs"),
        corpora=input_of("combine", "corpora"),
        after=input_of("combine", "after"),
    output:
        trial="results/work/ensembles/{key}/trial.json",
        predictions="results/work/ensembles/{key}/dev-predictions.jsonl",
    log:
        "results/logs/combine/{key}.log",


use rule train as retrain with:
    """Train a pruned trial again if it now wins."""
    input:
        trials=input_of("retrain", "trials"),
        trial_inputs=input_of("retrain", "trial_inputs"),
        after=input_of("retrain", "after"),
    output:
        trials="results/work/retrained/{key}/trials.txt",
    log:
        "results/logs/retrain/{key}.log",


rule select:
    """Choose the learning rate and any other searched settings on dev."""
    input:
        trials=input_of("select", "trials"),
        retrained=input_of("select", "retrained"),
        after=input_of("select", "after"),
    output:
        selection="results/runs/{key}/selection.json",
        provenance="results/runs/{key}/provenance.json",
    log:
        "results/logs/select/{key}.log",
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


use rule train as test with:
    """Score one seed's chosen model on the test split."""
    input:
        selection=input_of("test", "selection"),
        examples=input_of("test", "examples"),
        encoder=input_of("test", "encoder"),
        features=input_of("test", "features"),
        after=input_of("test", "after"),
    output:
        scores="results/runs/{key}/scores.json",
        predictions="results/runs/{key}/predictions.jsonl",
    log:
        "results/logs/test/{key}.log",
    wildcard_constraints:
        key=r".+/seed\d+",
    group:
        group_of("test")


use rule train as pick with:
    """Choose the unlabelled texts that are most worth labelling, for `encoderlab pick`."""
    input:
        texts=input_of("pick", "texts"),
        encoder=input_of("pick", "encoder"),
        features=input_of("pick", "features"),
        after=input_of("pick", "after"),
    output:
        offers="results/work/picks/{key}/offers.jsonl",
    log:
        "results/logs/pick/{key}.log",
