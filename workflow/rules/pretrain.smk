# corpus -> word2vec; corpus -> tokenizer; pack -> pretrain -> snapshot, validate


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


use rule word2vec as validate with:
    """Measure an encoder's loss for each byte of its validation corpus."""
    input:
        encoder=input_of("validate", "encoder"),
        excerpts=input_of("validate", "excerpts"),
        searches=input_of("validate", "searches"),
        after=input_of("validate", "after"),
    output:
        validation="results/work/validations/{key}/validation.json",
    log:
        "results/logs/validate/{key}.log",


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


use rule publish_vectors as snapshot with:
    """Give an encoder that was kept along the way a folder of its own."""
    input:
        pretraining=input_of("snapshot", "pretraining"),
        after=input_of("snapshot", "after"),
    output:
        config="results/work/snapshots/{key}/config.json",
        weights="results/work/snapshots/{key}/model.safetensors",
        tokenizer="results/work/snapshots/{key}/tokenizer.json",
        tokenizer_config="results/work/snapshots/{key}/tokenizer_config.json",
    log:
        "results/logs/snapshot/{key}.log",
    localrule: True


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
        validation=input_of("publish_encoder", "validation"),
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
