"""corpus -> word2vec"""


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
