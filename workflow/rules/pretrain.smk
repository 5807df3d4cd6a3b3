"""corpus -> word2vec; corpus -> tokenizer -> pack -> pretrain"""


rule word2vec:
    """Learn word vectors."""
    input:
        needs(TrainVectors),
    output:
        TrainVectors.patterns(),
    params:
        job=job_file(TrainVectors),
    log:
        "results/logs/word2vec/{key}.log",
    resources:
        mem_mb=2000,
    shell:
        STEP


rule tokenizer:
    """Train or extend a tokenizer."""
    input:
        needs(TrainTokenizer),
    output:
        TrainTokenizer.patterns(),
    params:
        job=job_file(TrainTokenizer),
    log:
        "results/logs/tokenizer/{key}.log",
    threads: machine.head_threads()
    resources:
        mem_mb=3000,
    shell:
        STEP


rule pack:
    """Turn a corpus into token ids on disk."""
    input:
        needs(Pack),
    output:
        Pack.patterns(),
    params:
        job=job_file(Pack),
    log:
        "results/logs/pack/{key}.log",
    threads: machine.transformer_threads()
    resources:
        mem_mb=2000,
    shell:
        STEP


rule pretrain:
    """Train a masked language model."""
    input:
        needs(Pretrain),
    output:
        Pretrain.patterns(),
    params:
        job=job_file(Pretrain),
    log:
        "results/logs/pretrain/{key}.log",
    threads: machine.transformer_threads()
    resources:
        mem_mb=8000,
    shell:
        STEP


rule publish_vectors:
    """Put word vectors under results/vectors."""
    input:
        needs(PublishVectors),
    output:
        PublishVectors.patterns(),
    params:
        job=job_file(PublishVectors),
    log:
        "results/logs/publish_vectors/{key}.log",
    resources:
        mem_mb=200,
    shell:
        STEP


rule publish_tokenizer:
    """Put a tokenizer under results/tokenizers."""
    input:
        needs(PublishTokenizer),
    output:
        PublishTokenizer.patterns(),
    params:
        job=job_file(PublishTokenizer),
    log:
        "results/logs/publish_tokenizer/{key}.log",
    resources:
        mem_mb=200,
    shell:
        STEP


rule publish_encoder:
    """Put an encoder under results/encoders."""
    input:
        needs(PublishEncoder),
    output:
        PublishEncoder.patterns(),
    params:
        job=job_file(PublishEncoder),
    log:
        "results/logs/publish_encoder/{key}.log",
    resources:
        mem_mb=200,
    shell:
        STEP
