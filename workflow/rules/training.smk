# encode -> train -> select -> test


rule fetch_encoder:
    """Download a Hub model and record its commit."""
    input:
        needs(FetchEncoder),
    output:
        FetchEncoder.patterns(),
    log:
        FetchEncoder.log_pattern(),
    priority: 3
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=500,
    params:
        job=job_file(FetchEncoder),
    shell:
        LOCAL_STEP


rule encode:
    """Cache a frozen encoder's output for one split."""
    input:
        needs(Encode),
    output:
        Encode.patterns(),
    log:
        Encode.log_pattern(),
    priority: 1
    conda:
        CONDA
    threads: threads_of(Encode)
    resources:
        **resources_of(Encode),
    params:
        job=job_file(Encode),
    shell:
        STEP


rule memorise:
    """Build the baseline."""
    input:
        needs(Memorise),
    output:
        Memorise.patterns(),
    log:
        Memorise.log_pattern(),
    conda:
        CONDA
    threads: threads_of(Memorise)
    resources:
        **resources_of(Memorise),
    params:
        job=job_file(Memorise),
    shell:
        STEP


rule train:
    """Train one model at one length, seed and learning rate."""
    input:
        needs(Train),
    output:
        Train.patterns(),
    log:
        Train.log_pattern(),
    conda:
        CONDA
    threads: threads_of(Train)
    resources:
        **resources_of(Train),
    params:
        job=job_file(Train),
    shell:
        STEP


rule retrain:
    """Train a pruned trial again if it now wins."""
    input:
        needs(Retrain),
    output:
        Retrain.patterns(),
    log:
        Retrain.log_pattern(),
    conda:
        CONDA
    threads: threads_of(Retrain)
    resources:
        **resources_of(Retrain),
    params:
        job=job_file(Retrain),
    shell:
        STEP


rule select:
    """Choose the learning rate on dev."""
    input:
        needs(Select),
    output:
        Select.patterns(),
    log:
        Select.log_pattern(),
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=500,
    params:
        job=job_file(Select),
    shell:
        LOCAL_STEP


rule test:
    """Score one seed's chosen model on the test split."""
    input:
        needs(Evaluate),
    output:
        Evaluate.patterns(),
    log:
        Evaluate.log_pattern(),
    wildcard_constraints:
        key=r".+/seed\d+",
    conda:
        CONDA
    threads: threads_of(Evaluate)
    resources:
        **resources_of(Evaluate),
    params:
        job=job_file(Evaluate),
    shell:
        STEP
