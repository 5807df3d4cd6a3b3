# corpus -> word2vec; corpus -> tokenizer -> pack -> pretrain


rule word2vec:
    """Learn word vectors."""
    input:
        unpack(job_of("word2vec")),
        text=input_of("word2vec", "text"),
    output:
        vectors="results/work/vectors/{key}/vectors.bin",
    log:
        "results/logs/word2vec/{key}.log",
    conda:
        conda_env
    threads: job_threads
    resources:
        **job_resources,
    shell:
        STEP
        + " {input.job:q} --log {log:q} --gpus {resources.gpu} --gpu-shares {resources.gpu_shares}"


use rule word2vec as tokenizer with:
    """Train or extend a tokenizer."""
    input:
        unpack(job_of("tokenizer")),
        text=input_of("tokenizer", "text"),
        base=input_of("tokenizer", "base"),
    output:
        report="results/work/tokenizers/{key}/report.json",
        tokenizer="results/work/tokenizers/{key}/tokenizer.json",
        tokenizer_config="results/work/tokenizers/{key}/tokenizer_config.json",
    log:
        "results/logs/tokenizer/{key}.log",


use rule word2vec as pack with:
    """Turn a corpus into token ids on disk."""
    input:
        unpack(job_of("pack")),
        text=input_of("pack", "text"),
        tokenizer=input_of("pack", "tokenizer"),
    output:
        manifest="results/work/packed/{key}/tokens.json",
    log:
        "results/logs/pack/{key}.log",


use rule word2vec as pretrain with:
    """Train a masked language model."""
    input:
        unpack(job_of("pretrain")),
        tokens=input_of("pretrain", "tokens"),
        tokenizer=input_of("pretrain", "tokenizer"),
        base=input_of("pretrain", "base"),
    output:
        report="results/work/pretrained/{key}/report.json",
        curve="results/work/pretrained/{key}/curve.csv",
        config="results/work/pretrained/{key}/config.json",
        weights="results/work/pretrained/{key}/model.safetensors",
        tokenizer="results/work/pretrained/{key}/tokenizer.json",
        tokenizer_config="results/work/pretrained/{key}/tokenizer_config.json",
    log:
        "results/logs/pretrain/{key}.log",


rule publish_vectors:
    """Put word vectors under results/vectors."""
    input:
        unpack(job_of("publish_vectors")),
        source=input_of("publish_vectors", "source"),
    output:
        vectors="results/vectors/{key}/vectors.bin",
    log:
        "results/logs/publish_vectors/{key}.log",
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=200,
    shell:
        STEP + " {input.job:q} --log {log:q} --gpus 0"


use rule publish_vectors as publish_tokenizer with:
    """Put a tokenizer under results/tokenizers."""
    input:
        unpack(job_of("publish_tokenizer")),
        source=input_of("publish_tokenizer", "source"),
    output:
        report="results/tokenizers/{key}/report.json",
        tokenizer="results/tokenizers/{key}/tokenizer.json",
        tokenizer_config="results/tokenizers/{key}/tokenizer_config.json",
    log:
        "results/logs/publish_tokenizer/{key}.log",
    localrule: True


use rule publish_vectors as publish_encoder with:
    """Put an encoder under results/encoders."""
    input:
        unpack(job_of("publish_encoder")),
        source=input_of("publish_encoder", "source"),
    output:
        report="results/encoders/{key}/report.json",
        curve="results/encoders/{key}/curve.csv",
        config="results/encoders/{key}/config.json",
        weights="results/encoders/{key}/model.safetensors",
        tokenizer="results/encoders/{key}/tokenizer.json",
        tokenizer_config="results/encoders/{key}/tokenizer_config.json",
    log:
        "results/logs/publish_encoder/{key}.log",
    localrule: True
