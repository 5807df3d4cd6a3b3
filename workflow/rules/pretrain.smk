# corpus -> word2vec; corpus -> tokenizer -> pack -> pretrain


rule word2vec:
    """Learn word vectors."""
    input:
        text=input_of("word2vec", "text"),
        after=input_of("word2vec", "after"),
    output:
        vectors="results/work/vectors/{key}/vectors.bin",
    log:
        "results/logs/word2vec/{key}.log",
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


use rule word2vec as tokenizer with:
    """Train or extend a tokenizer."""
    input:
        text=input_of("tokenizer", "text"),
        base=input_of("tokenizer", "base"),
        after=input_of("tokenizer", "after"),
    output:
        report="results/work/tokenizers/{key}/report.json",
        tokenizer="results/work/tokenizers/{key}/tokenizer.json",
        tokenizer_config="results/work/tokenizers/{key}/tokenizer_config.json",
    log:
        "results/logs/tokenizer/{key}.log",


use rule word2vec as pack with:
    """Turn a corpus into token ids on disk."""
    input:
        text=input_of("pack", "text"),
        tokenizer=input_of("pack", "tokenizer"),
        after=input_of("pack", "after"),
    output:
        manifest="results/work/packed/{key}/tokens.json",
    log:
        "results/logs/pack/{key}.log",


use rule word2vec as pretrain with:
    """Train a masked language model."""
    input:
        tokens=input_of("pretrain", "tokens"),
        tokenizer=input_of("pretrain", "tokenizer"),
        base=input_of("pretrain", "base"),
        after=input_of("pretrain", "after"),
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
        source=input_of("publish_vectors", "source"),
        after=input_of("publish_vectors", "after"),
    output:
        vectors="results/vectors/{key}/vectors.bin",
    log:
        "results/logs/publish_vectors/{key}.log",
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=200,
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus 0 2>&1 | {TEE} {{log:q}}"


use rule publish_vectors as publish_tokenizer with:
    """Put a tokenizer under results/tokenizers."""
    input:
        source=input_of("publish_tokenizer", "source"),
        after=input_of("publish_tokenizer", "after"),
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
        source=input_of("publish_encoder", "source"),
        after=input_of("publish_encoder", "after"),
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
