# check, measure, scores -> table

from encoderlab.pipeline.stages.auditing import Check, MeasureTokens


rule check:
    """Refuse a dev or test split without gold, and note what weakens a task's numbers."""
    input:
        needs(Check),
    output:
        Check.patterns(),
    log:
        Check.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1000,
    params:
        job=job_file(Check),
    shell:
        LOCAL_STEP


rule measure:
    """Count the lengths, unknown tokens and inexpressible spans under one tokenizer."""
    input:
        needs(MeasureTokens),
    output:
        MeasureTokens.patterns(),
    log:
        MeasureTokens.log_pattern(),
    priority: 2
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=1500,
    params:
        job=job_file(MeasureTokens),
    shell:
        LOCAL_STEP


rule table:
    """Write one comparison as CSV, LaTeX, Markdown and a report with plots."""
    input:
        needs(Tabulate),
    output:
        Tabulate.patterns(),
    log:
        Tabulate.log_pattern(),
    retries: 0
    localrule: True
    conda:
        CONDA
    resources:
        mem_mb=500,
    params:
        job=job_file(Tabulate),
    shell:
        LOCAL_STEP
