# encode -> train -> select -> test


rule train:
    """Train one model at one length, seed and learning rate."""
    input:
        unpack(job_of("train")),
        train=input_of("train", "train"),
        dev=input_of("train", "dev"),
        encoder=input_of("train", "encoder"),
        features=input_of("train", "features"),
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
    shell:
        STEP
        + " {input.job:q} --log {log:q} --gpus {resources.gpu} --gpu-shares {resources.gpu_shares}"


use rule train as encode with:
    """Cache a frozen encoder's output for one split."""
    input:
        unpack(job_of("encode")),
        examples=input_of("encode", "examples"),
        encoder=input_of("encode", "encoder"),
    output:
        manifest="results/work/features/{key}/features.json",
    log:
        "results/logs/encode/{key}.log",
    priority: 1


use rule train as memorise with:
    """Build the baseline."""
    input:
        unpack(job_of("memorise")),
        train=input_of("memorise", "train"),
        dev=input_of("memorise", "dev"),
    output:
        trial="results/work/baselines/{key}/trial.json",
        predictions="results/work/baselines/{key}/dev-predictions.jsonl",
    log:
        "results/logs/memorise/{key}.log",


use rule train as retrain with:
    """Train a pruned trial again if it now wins."""
    input:
        unpack(job_of("retrain")),
        trials=input_of("retrain", "trials"),
        trial_inputs=input_of("retrain", "trial_inputs"),
    output:
        trials="results/work/retrained/{key}/trials.txt",
    log:
        "results/logs/retrain/{key}.log",


rule select:
    """Choose the learning rate on dev."""
    input:
        unpack(job_of("select")),
        trials=input_of("select", "trials"),
        retrained=input_of("select", "retrained"),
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
    shell:
        STEP + " {input.job:q} --log {log:q} --gpus 0"


use rule train as test with:
    """Score one seed's chosen model on the test split."""
    input:
        unpack(job_of("test")),
        selection=input_of("test", "selection"),
        examples=input_of("test", "examples"),
        encoder=input_of("test", "encoder"),
        features=input_of("test", "features"),
    output:
        scores="results/runs/{key}/scores.json",
        predictions="results/runs/{key}/predictions.jsonl",
    log:
        "results/logs/test/{key}.log",
    wildcard_constraints:
        key=r".+/seed\d+",
