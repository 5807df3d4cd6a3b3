"""corpus -> word2vec"""


rule word2vec:
    """Learn word vectors."""
    input:
        unpack(planned(TrainVectors)),
    output:
        TrainVectors.patterns(),
    log:
        "results/logs/word2vec/{key}.log",
    resources:
        mem_mb=2000,
    shell:
        STEP


rule publish_vectors:
    """Put word vectors under results/vectors."""
    input:
        unpack(viewed(planner.vectors)),
    output:
        PublishVectors.patterns(),
    log:
        "results/logs/publish_vectors/{key}.log",
    resources:
        mem_mb=200,
    shell:
        STEP
