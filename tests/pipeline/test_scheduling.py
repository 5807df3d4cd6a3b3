"""What jobs ask for and are given, without a cluster and without a GPU."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from snakemake.iocontainers import Namedlist
from snakemake_executor_plugin_slurm.utils import set_gres_string

from encoderlab.config.schema import Cluster
from encoderlab.errors import InputError
from encoderlab.pipeline.invocation import locks, step_command
from encoderlab.pipeline.resources import demands, slurm
from encoderlab.pipeline.resources.site import Node, Site
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from support import HOME, fake_slurm, held, reviews

TABLE = "results/tables/x.csv"
SINFO = [
    "short*|32|64000|4:00:00|(null)",
    "short*|64|256000|4:00:00|(null)",
    "debug|4|8000|30:00|(null)",
    "gpu|48|380000|2-12:00:00|gpu:a100:4(S:0-1),shard:8",
    "gpu|16|120000|2-12:00:00|gpu:v100:2,gpu:1g.5gb:7",
    "lab|8|32000|infinite|gpu:1",
    "lab|8|16000|infinite|gpu:a100-80gb:1",
]


def demand(job, site, attempt=1):
    return demands.demand(job.work(site), site, attempt)


def site(**keys):
    return slurm.site_from(Cluster(**keys), SINFO)


def test_limits_are_read_from_sinfo():
    found = site(gpu_partition="gpu", gpu_type="v100")
    assert found.plain == Node(cpus=64, memory_mb=243200, minutes=240)
    assert found.with_gpus == Node(cpus=16, memory_mb=114000, minutes=3600, gpus=2, partition="gpu")
    assert site(partition="lab").with_gpus == Node(cpus=8, memory_mb=30400, gpus=1, partition="lab")
    assert site(partition="lab", max_hours=1.5).plain.minutes == 90
    assert site(partition="short,debug", gpus=False).plain.minutes == 30
    assert slurm.site_from(Cluster(), SINFO[:3]).with_gpus is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "GPUs are in other partitions: gpu, lab. Set cluster.gpu_partition"),
        ({"partition": "shrot"}, "cluster.partition: sinfo has no 'shrot'. Did you mean 'short'"),
        ({"partition": "gpu", "gpu_type": "A100"}, "no node has 'A100'. Did you mean 'a100'"),
        ({"partition": "lab", "gpu_type": "a100-80gb"}, "cannot ask for 'a100-80gb'"),
        ({"partition": "lab", "gpu_type": "a100"}, "The a100 GPUs are in other partitions: gpu"),
    ],
)
def test_a_cluster_that_cannot_serve_the_config_is_explained(keys, message):
    with pytest.raises(InputError, match=message):
        site(**keys)


@pytest.mark.parametrize(
    ("gres", "count"),
    [
        ("gpu:tesla:no_consume:2", 2),
        ("gpu:no_consume:2", 2),
        ("gpu:tesla:2(S:0,1),gpu:tesla:1(S:2),gpu_mem:no_consume:16G,mps:400", 3),
    ],
)
def test_gpus_are_counted_in_each_form_that_sinfo_prints(gres, count):
    assert slurm.site_from(Cluster(), [f"all*|8|32000|infinite|{gres}"]).with_gpus.gpus == count


@pytest.mark.parametrize(
    ("nodes", "keys", "gres"),
    [
        (["gpu:2,shard:8"], {}, "shard:1"),
        (["gpu:2(S:0),shard:64(S:0)", "gpu:8"], {}, "shard:8"),
        (["gpu:8,shard:1K"], {}, "shard:32"),
        (["gpu:a100:2,shard:8", "gpu:v100:2"], {"gpu_type": "a100"}, "shard:1"),
        (["gpu:a100:1,gpu:t4:1,shard:a100:8,shard:t4:2"], {"gpu_type": "a100"}, None),
        (["gpu:a100:2,shard:a100:16"], {"gpu_type": "a100"}, "shard:2"),
        (["gpu:a100:2,shard:8", "gpu:v100:2,shard:8"], {"gpu_type": "a100"}, None),
        (["gpu:2"], {}, None),
    ],
)
def test_a_small_trial_asks_for_shards_or_else_for_a_gpu(project, characters, nodes, keys, gres):
    sinfo = [f"all*|8|32000|infinite|{node}" for node in nodes]
    [job] = project.study(characters).trials()
    asked = demand(job, slurm.site_from(Cluster(**keys), sinfo))
    assert (asked.gres, asked.gpu, asked.gpu_shares) == ((gres, 0, 1) if gres else (None, 1, 0))
    assert asked.gpu_model == (None if gres else keys.get("gpu_type"))
    assert demand(job, slurm.site_from(Cluster(gpus=False), sinfo)).gres is None


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ([], " --gres=shard:1"),
        (["--resources", "gpu=1"], " --gpus=1"),
        (["--default-resources", "gres='scratch:9'"], " --gres=scratch:9 --gpus=1"),
    ],
)
@pytest.mark.slow
def test_the_executor_passes_a_request_for_shards_on(project, characters, arguments, flags):
    env = fake_slurm(project)
    project.write("bin/sinfo", "#!/bin/sh\necho 'all*|8|32000|infinite|gpu:1,shard:4'\n")
    profile = ["--profile", HOME / "profiles/slurm"]
    output = project.study(characters).snakemake(
        TABLE, "-n", *arguments, *profile, env=env, cores=None
    )
    [line] = re.findall(r"^rule train:\n(?:    .*\n)*?    resources: (.*)", output, re.M)
    resources = {key: yaml.safe_load(value) for key, value in re.findall(r"(\w+)=([^,]+)", line)}
    assert set_gres_string(SimpleNamespace(resources=Namedlist(fromdict=resources))) == flags


def test_a_retry_asks_for_more_but_never_for_more_than_a_node_has(project, characters):
    [job] = project.study(characters).trials()
    small = site(partition="debug", gpus=False)
    asked = [demand(job, small, attempt) for attempt in (1, 2, 9)]
    assert [(d.mem_mb, d.runtime) for d in asked] == [(3000, 15), (4500, 30), (7600, 30)]


def test_time_follows_the_data_and_gpus_go_to_jobs_that_gain_from_them(project, tiny_bert):
    cpus, mixed = site(gpus=False), site(gpu_partition="gpu", gpu_type="a100")
    project.study({"encoder": str(tiny_bert)}, {"epochs": 30}, models=["m", "baseline"])
    few = demand(project.supply(project.trials()[0]), cpus)
    project.write("reviews.jsonl", reviews(3000))
    tuned, baseline = map(project.supply, project.trials())
    assert demand(tuned, cpus).runtime > 2 * few.runtime
    on_gpu, plain = demand(tuned, mixed), demand(baseline, mixed)
    assert (on_gpu.gpu, on_gpu.gpu_model, on_gpu.slurm_partition) == (1, "a100", "gpu")
    assert (on_gpu.gres, on_gpu.gpu_shares) == (None, 0)
    assert (plain.gpu, plain.gpu_model, plain.slurm_partition) == (0, None, None)


def test_pretraining_asks_for_every_gpu_of_every_node(project):
    project.set(encoders={"bamibert-scratch": {"processes": 4, "nodes": 3}})
    job = project.job(project.planner().pretrained(PublishEncoder, "bamibert-scratch").needs()[0])
    asked = demand(job, site(gpu_partition="gpu", gpu_type="a100"))
    assert (asked.nodes, asked.tasks, asked.gpu, asked.threads) == (3, 3, 12, 16)
    assert "--gpus-per-node=a100:4" in asked.slurm_extra
    assert demand(job, Site(plain=Node(cpus=2, memory_mb=9000))).nodes is None
    with pytest.raises(InputError, match="'processes' is 4, and a node has 2 GPUs"):
        demand(job, site(gpu_partition="gpu", gpu_type="v100"))


@pytest.mark.slow
def test_a_dry_run_leaves_the_jobs_of_a_running_one_alone(project, declare):
    job = declare(processes=2)
    project.set(encoders={"e": {"processes": 1}})
    with held(locks.register_run):
        project.snakemake("results/encoders/e/config.json", "-n")
    assert project.job(job.output).processes == 2
    project.snakemake("results/encoders/e/config.json", "-n")
    assert project.job(job.output).processes == 1


@pytest.mark.slow
def test_downloads_and_trivial_rules_are_not_submitted(project):
    project.set(tables={"x": {"tasks": "phoner", "models": ["bamibert-scratch", "baseline"]}})
    output = project.snakemake(
        *[TABLE, "results/tables/mafengwo.tex", "-n", "--profile", HOME / "profiles/slurm"],
        env=fake_slurm(project),
        cores=None,
    )
    timed = re.findall(
        r"^ *(?:local)?rule (\w+):\n(?:    .*\n)*? +resources: .*runtime", output, re.M
    )
    heavy = {"word2vec", "tokenizer", "pretrain", "encode", "memorise", "train", "test"}
    assert set(timed) == heavy | {"sample_corpus", "search_shards", "pack_shard"}
    assert "rule fetch_corpus:" in output


@pytest.mark.slow
def test_a_deleted_download_is_fetched_again_before_jobs_go_offline(project, server):
    (server.folder / "r.jsonl").write_bytes(project.write("r.jsonl", reviews(9)).read_bytes())
    project.set(sources={"r.jsonl": {"url": f"{server.url}/r.jsonl", "rows": 9}})
    project.task(files="data/raw/r.jsonl").prepare()
    shutil.rmtree("data")
    assert not project.pending("results/data/t/audit.json")
    output = project.task(separator=";").snakemake("results/data/t/audit.json")
    assert re.findall(r"rule (\w+):", output)[:2] == ["refetch", "clean"]
    assert (project.folder / "data/raw/r.jsonl").is_file()


def test_a_submitted_jobs_name_holds_nothing_that_a_shell_reads(project, characters):
    name = "西湖 $(a)`b`'\",;"
    project.study(characters).task(name, files="reviews.jsonl").set(tables={"x": {"tasks": [name]}})
    assert project.trials()[0].key.startswith("西湖_a_b_/m-lr0.02-seed0-")
    with pytest.raises(InputError, match=r"holds '\$'"):
        slurm.check_paths([project.folder / "a$b"])


def test_snakemakes_conda_file_holds_every_pin(project):
    pins = (HOME / "envs/requirements.txt").read_text().splitlines()[1:]
    environment = yaml.safe_load(Path(step_command.conda_env()).read_text())
    assert environment["dependencies"][-1] == {"pip": pins}
