# read_corpus -> screen_shard -> find_duplicates -> write_shard -> publish_corpus
# shards -> search_shards -> guard; shards -> sample_corpus -> pack_shard -> pack


rule read_corpus:
    """Read some files of a corpus into pieces that jobs can share out."""
    input:
        files=input_of("read_corpus", "files"),
        after=input_of("read_corpus", "after"),
    output:
        listing="results/work/corpus-pieces/{key}/corpus.json",
    log:
        "results/logs/read_corpus/{key}.log",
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


use rule read_corpus as screen_shard with:
    """Judge the quality and language of a shard's passages, and sign them with MinHash."""
    input:
        text=input_of("screen_shard", "text"),
        after=input_of("screen_shard", "after"),
    output:
        verdicts="results/work/screened/{key}/verdicts.bin",
        signatures="results/work/screened/{key}/signatures.bin",
    log:
        "results/logs/screen_shard/{key}.log",


use rule read_corpus as find_duplicates with:
    """Pair the passages that may be twins, across all shards."""
    input:
        signatures=input_of("find_duplicates", "signatures"),
        after=input_of("find_duplicates", "after"),
    output:
        shards="results/work/duplicates/{key}/shards.json",
    log:
        "results/logs/find_duplicates/{key}.log",


use rule read_corpus as write_shard with:
    """Write the passages of a shard that cleaning keeps."""
    input:
        text=input_of("write_shard", "text"),
        duplicates=input_of("write_shard", "duplicates"),
        after=input_of("write_shard", "after"),
    output:
        text="results/work/corpus-shards/{key}/text.jsonl.gz",
        audit="results/work/corpus-shards/{key}/audit.json",
    log:
        "results/logs/write_shard/{key}.log",


use rule read_corpus as sample_corpus with:
    """Draw the passages that are held out, and those that encoders are compared on."""
    input:
        text=input_of("sample_corpus", "text"),
        after=input_of("sample_corpus", "after"),
    output:
        held_out="results/work/samples/{key}/held-out.jsonl",
        excerpts="results/work/samples/{key}/excerpts.jsonl",
        passages="results/work/samples/{key}/passages.jsonl",
    log:
        "results/logs/sample_corpus/{key}.log",


use rule read_corpus as search_shards with:
    """Search some shards for a task's dev and test texts."""
    input:
        text=input_of("search_shards", "text"),
        splits=input_of("search_shards", "splits"),
        after=input_of("search_shards", "after"),
    output:
        sightings="results/work/searches/{key}/sightings.json",
    log:
        "results/logs/search_shards/{key}.log",


use rule read_corpus as pack_shard with:
    """Turn a shard into token ids on disk."""
    input:
        text=input_of("pack_shard", "text"),
        tokenizer=input_of("pack_shard", "tokenizer"),
        left_out=input_of("pack_shard", "left_out"),
        after=input_of("pack_shard", "after"),
    output:
        counts="results/work/tokens/{key}/shard.json",
        tokens="results/work/tokens/{key}/tokens.bin",
    log:
        "results/logs/pack_shard/{key}.log",


rule pack:
    """List the packed shards of an encoder's corpora."""
    input:
        shards=input_of("pack", "shards"),
        held_out=input_of("pack", "held_out"),
        after=input_of("pack", "after"),
    output:
        manifest="results/work/packed/{key}/tokens.json",
    log:
        "results/logs/pack/{key}.log",
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=500,
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus 0 2>&1 | {TEE} {{log:q}}"


use rule pack as guard with:
    """Stop a training whose corpora hold the dev or test texts of its tables."""
    input:
        searches=input_of("guard", "searches"),
        after=input_of("guard", "after"),
    output:
        passed="results/work/guards/{key}/passed.txt",
    log:
        "results/logs/guard/{key}.log",
    retries: 0
    localrule: True


use rule pack as publish_corpus with:
    """Put a corpus and its audit under results/corpora."""
    input:
        shards=input_of("publish_corpus", "shards"),
        after=input_of("publish_corpus", "after"),
    output:
        page="results/corpora/{key}/audit.html",
        audit="results/corpora/{key}/audit.json",
    log:
        "results/logs/publish_corpus/{key}.log",
    localrule: True
