"""encode -> train -> select -> test"""


def tunes_transformer(wildcards):
    return board.find(Train, wildcards.key).tunes_transformer


rule fetch_encoder:
    """Download a Hub model and record its commit."""
    input:
        unpack(planned(FetchEncoder)),
    output:
        FetchEncoder.patterns(),
    log:
        "results/logs/fetch_encoder/{key}.log",
    priority: 3
    resources:
        mem_mb=500,
    shell:
        STEP


rule encode:
    """Cache a frozen encoder's output for one split."""
    input:
        unpack(planned(Encode)),
    output:
        Encode.patterns(),
    log:
        "results/logs/encode/{key}.log",
    priority: 1
    threads: machine.transformer_threads()
    resources:
        mem_mb=3000,
    shell:
        STEP


rule memorise:
    """Build the baseline."""
    input:
        unpack(planned(Memorise)),
    output:
        Memorise.patterns(),
    log:
        "results/logs/memorise/{key}.log",
    resources:
        mem_mb=1000,
    shell:
        STEP


rule train:
    """Train one model at one length, seed and learning rate."""
    input:
        unpack(planned(Train)),
    output:
        Train.patterns(),
    log:
        "results/logs/train/{key}.log",
    threads: branch(tunes_transformer, machine.transformer_threads(), machine.head_threads())
    resources:
        mem_mb=branch(tunes_transformer,8000,2500),
    shell:
        STEP


rule select:
    """Choose the learning rate on dev."""
    input:
        unpack(planned(Select)),
    output:
        Select.patterns(),
    log:
        "results/logs/select/{key}.log",
    resources:
        mem_mb=500,
    shell:
        STEP


rule test:
    """Score one seed's chosen model on the test split."""
    input:
        unpack(planned(Evaluate)),
    output:
        Evaluate.patterns(),
    wildcard_constraints:
        key=r".+/seed\d+",
    log:
        "results/logs/test/{key}.log",
    threads: machine.head_threads()
    resources:
        mem_mb=2500,
    shell:
        STEP
