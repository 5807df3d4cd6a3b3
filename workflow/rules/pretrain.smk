# corpus -> word2vec; corpus -> tokenizer -> pack -> pretrain


rule fetch_corpus:
    """Copy a Hub data set's text to disk."""
    input:
        needs(FetchCorpus),
    output:
        FetchCorpus.patterns(),
    log:
        FetchCorpus.log_pattern(),
    priority: 3
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=2000,
    params:
        job=job_file(FetchCorpus),
    shell:
        LOCAL_STEP


rule word2vec:
    """Learn word vectors."""
    input:
        needs(TrainVectors),
    output:
        TrainVectors.patterns(),
    log:
        TrainVectors.log_pattern(),
    conda:
        CONDA
    threads: threads_of(TrainVectors)
    resources:
        **resources_of(TrainVectors),
    params:
        job=job_file(TrainVectors),
    shell:
        STEP


rule tokenizer:
    """Train or extend a tokenizer."""
    input:
        needs(TrainTokenizer),
    output:
        TrainTokenizer.patterns(),
    log:
        TrainTokenizer.log_pattern(),
    conda:
        CONDA
    threads: threads_of(TrainTokenizer)
    resources:
        **resources_of(TrainTokenizer),
    params:
        job=job_file(TrainTokenizer),
    shell:
        STEP


rule pack:
    """Turn a corpus into token ids on disk."""
    input:
        needs(Pack),
    output:
        Pack.patterns(),
    log:
        Pack.log_pattern(),
    conda:
        CONDA
    threads: threads_of(Pack)
    resources:
        **resources_of(Pack),
    params:
        job=job_file(Pack),
    shell:
        STEP


rule pretrain:
    """Train a masked language model."""
    input:
        needs(Pretrain),
    output:
        Pretrain.patterns(),
    log:
        Pretrain.log_pattern(),
    conda:
        CONDA
    threads: threads_of(Pretrain)
    resources:
        **resources_of(Pretrain),
    params:
        job=job_file(Pretrain),
    shell:
        STEP


rule publish_vectors:
    """Put word vectors under results/vectors."""
    input:
        needs(PublishVectors),
    output:
        PublishVectors.patterns(),
    log:
        PublishVectors.log_pattern(),
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=200,
    params:
        job=job_file(PublishVectors),
    shell:
        LOCAL_STEP


rule publish_tokenizer:
    """Put a tokenizer under results/tokenizers."""
    input:
        needs(PublishTokenizer),
    output:
        PublishTokenizer.patterns(),
    log:
        PublishTokenizer.log_pattern(),
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=200,
    params:
        job=job_file(PublishTokenizer),
    shell:
        LOCAL_STEP


rule publish_encoder:
    """Put an encoder under results/encoders."""
    input:
        needs(PublishEncoder),
    output:
        PublishEncoder.patterns(),
    log:
        PublishEncoder.log_pattern(),
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=200,
    params:
        job=job_file(PublishEncoder),
    shell:
        LOCAL_STEP
