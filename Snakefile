# encoderlab: from raw text to a comparison table of text encoders. See README.md.

from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.current_basedir}/config.yaml"


include: "workflow/rules/setup.smk"
include: "workflow/rules/downloads.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/pretrain.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/racing.smk"
include: "workflow/rules/external.smk"
include: "workflow/rules/tables.smk"


rule all:
    """Write the tables under `default` in the config."""
    input:
        expand("results/tables/{name}.html", name=invocation.planner.catalogue.default),


onstart:
    invocation.start()


onsuccess:
    invocation.finish()


onerror:
    invocation.finish()
