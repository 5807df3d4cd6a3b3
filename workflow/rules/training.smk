"""encode -> train -> select -> test"""


def sized_for(kind, tuning, head, nothing=None):
    """A resource, by what the job trains. A selection trains its winner again if it was deleted."""

    def size(wildcards):
        job = planned(kind, wildcards.key)
        trials = job.pruned() if kind is Select else [job]
        return nothing if not trials else tuning if trials[0].tunes_transformer else head

    return size


rule fetch_encoder:
    """Download a Hub model and record its commit."""
    input:
        needs(FetchEncoder),
    output:
        FetchEncoder.patterns(),
    params:
        job=job_file(FetchEncoder),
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
        needs(Encode),
    output:
        Encode.patterns(),
    params:
        job=job_file(Encode),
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
        needs(Memorise),
    output:
        Memorise.patterns(),
    params:
        job=job_file(Memorise),
    log:
        "results/logs/memorise/{key}.log",
    resources:
        mem_mb=1000,
    shell:
        STEP


rule train:
    """Train one model at one length, seed and learning rate."""
    input:
        needs(Train),
    output:
        Train.patterns(),
    params:
        job=job_file(Train),
    log:
        "results/logs/train/{key}.log",
    threads: sized_for(Train, machine.transformer_threads(), machine.head_threads())
    resources:
        mem_mb=sized_for(Train, 8000, 2500),
    shell:
        STEP


rule select:
    """Choose the learning rate on dev."""
    input:
        needs(Select),
    output:
        Select.patterns(),
    params:
        job=job_file(Select),
    log:
        "results/logs/select/{key}.log",
    threads: sized_for(Select, machine.transformer_threads(), machine.head_threads(), 1)
    resources:
        mem_mb=sized_for(Select, 8000, 2500, 500),
    shell:
        STEP


rule test:
    """Score one seed's chosen model on the test split."""
    input:
        needs(Evaluate),
    output:
        Evaluate.patterns(),
    params:
        job=job_file(Evaluate),
    wildcard_constraints:
        key=r".+/seed\d+",
    log:
        "results/logs/test/{key}.log",
    threads: machine.head_threads()
    resources:
        mem_mb=2500,
    shell:
        STEP
