# check, measure, time, scores -> table


rule check:
    """Refuse a dev or test split without gold, and note what weakens a task's numbers."""
    input:
        splits=input_of("check", "splits"),
        ledgers=input_of("check", "ledgers"),
        after=input_of("check", "after"),
    output:
        findings="results/work/checks/{key}/findings.jsonl",
        groups="results/work/checks/{key}/groups.json",
    log:
        "results/logs/check/{key}.log",
    priority: 2
    retries: 0
    localrule: True
    conda:
        conda_env
    resources:
        mem_mb=1000,
    params:
        job=job_file,
    shell:
        f"{STEP} {{params.job:q}} --gpus 0 2>&1 | {TEE} {{log:q}}"


use rule check as measure with:
    """Count the lengths, unknown tokens and inexpressible spans under one tokenizer."""
    input:
        splits=input_of("measure", "splits"),
        encoder=input_of("measure", "encoder"),
        after=input_of("measure", "after"),
    output:
        statistics="results/work/readings/{key}/reading.json",
    log:
        "results/logs/measure/{key}.log",
    localrule: True
    resources:
        mem_mb=1500,


use rule check as measure_tokenizer with:
    """Count a tokenizer's tokens, unknown tokens and intact texts for a table of tokenizers."""
    input:
        tokenizer=input_of("measure_tokenizer", "tokenizer"),
        examples=input_of("measure_tokenizer", "examples"),
        after=input_of("measure_tokenizer", "after"),
    output:
        statistics="results/work/tokenizer-statistics/{key}/statistics.json",
    log:
        "results/logs/measure_tokenizer/{key}.log",
    localrule: True
    resources:
        mem_mb=1500,


use rule train as time with:
    """Count a run's parameters, and time its predictions while nothing else runs."""
    input:
        selection=input_of("time", "selection"),
        examples=input_of("time", "examples"),
        encoder=input_of("time", "encoder"),
        after=input_of("time", "after"),
    output:
        timing="results/work/timings/{key}/timing.json",
    log:
        "results/logs/time/{key}.log",


use rule check as table with:
    """Write one comparison as CSV, LaTeX, Markdown and a report with plots."""
    input:
        splits=input_of("table", "splits"),
        runs=input_of("table", "runs"),
        timings=input_of("table", "timings"),
        checks=input_of("table", "checks"),
        statistics=input_of("table", "statistics"),
        pretrained=input_of("table", "pretrained"),
        published=input_of("table", "published"),
        after=input_of("table", "after"),
    output:
        csv="results/tables/{key}.csv",
        tex="results/tables/{key}.tex",
        markdown="results/tables/{key}.md",
        report="results/tables/{key}.html",
    log:
        "results/logs/table/{key}.log",
    localrule: True
    resources:
        mem_mb=500,
