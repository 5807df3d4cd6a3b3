"""Retries, gated repositories, and data sets that are held to a commit."""

import hashlib
import json
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate
from itertools import count
from pathlib import Path

import datasets
import pandas as pd
import pytest
import transformers
from huggingface_hub import HfFileSystem, constants, hf_api, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from encoderlab.config.schema import Source
from encoderlab.downloads import hub_corpora, hub_datasets, pinned_files, retry
from encoderlab.downloads import hub_models as encoders
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.downloading import (
    FetchCorpus,
    FetchEncoder,
    FetchSplit,
    Refetch,
    piece_paths,
    pinned,
)
from families import sentence_encoder
from flaky_hub import FlakyHub

FAULTS = [429, 503, 520, "drop", "cut"]
WEIGHTS = "weights " * 100
CARD = """---
configs:
- config_name: default
  data_files:
  - {split: train, path: "part-*.jsonl"}
  - {split: test, path: held-out.jsonl}
---
"""


def texts(edition, parts=range(3)):
    return [f"{edition} passage {part}.{row}" for part in parts for row in range(10)]


def repository(edition):
    """Only the card tells which files are which split."""
    names = ["part-0.jsonl", "part-1.jsonl", "part-2.jsonl", "held-out.jsonl"]
    return {"README.md": CARD, "config.json": "{}", "model.safetensors": WEIGHTS} | {
        name: "".join(json.dumps({"text": text}) + "\n" for text in texts(edition, [part]))
        for part, name in enumerate(names)
    }


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that would have been slept."""
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


@pytest.fixture
def hub(project, pauses, monkeypatch):
    """The libraries read HF_ENDPOINT on import, so what they derive from it is set here."""
    server, cache = FlakyHub(), project.folder / "cache"
    server.push(repository("old"))
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    for module, name, value in [
        (constants, "ENDPOINT", server.url),
        (constants, "HUGGINGFACE_CO_URL_TEMPLATE", template),
        (constants, "HF_HUB_CACHE", str(cache / "hub")),
        (constants, "HF_HUB_OFFLINE", False),
        (constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True),
        (constants, "HF_HUB_DISABLE_TELEMETRY", True),
        (hf_api.api, "endpoint", server.url),
        (datasets.config, "HF_ENDPOINT", server.url),
        (datasets.config, "HF_DATASETS_CACHE", cache / "datasets"),
        (datasets.config, "HF_HUB_OFFLINE", False),
        (datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
        (datasets.config, "USE_PARQUET_EXPORT", False),
        (hub_corpora, "BYTES_PER_SHARD", 100),
    ]:
        monkeypatch.setattr(module, name, value)
    yield server
    server.stop()
    HfFileSystem.clear_instance_cache()


def forget():
    """Start again as a new user."""
    for folder in ("cache", "results", "data"):
        shutil.rmtree(folder, ignore_errors=True)
    HfFileSystem.clear_instance_cache()


def source(hub):
    pin = hashlib.sha256(WEIGHTS.encode()).hexdigest()
    declared = Source(url=f"{hub.url}/org/name/resolve/main/model.safetensors", sha256=pin)
    return pinned_files.obtain(Path("a"), declared, None).read_text()


def encoder(_hub):
    [job] = FetchEncoder.of(EncoderFiles(hub="org/name"))
    job.run()
    return (encoders.folder_of(pinned(job.checkpoint)) / "model.safetensors").read_text()


def task(_hub, split="train", dataset="org/name"):
    (job := FetchSplit(name="t", dataset=dataset, split=split)).run()
    return list(pd.read_parquet(job.output)["text"])


CORPUS = FetchCorpus(name="c", dataset="org/name", column="text")


def stored_passages():
    return [text for shard in piece_paths(CORPUS.output) for text in pd.read_parquet(shard)["text"]]


def corpus(_hub):
    CORPUS.run()
    return stored_passages()


WHOLE = {source: WEIGHTS, encoder: WEIGHTS, task: texts("old"), corpus: texts("old")}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("download", WHOLE)
@pytest.mark.slow
def test_a_download_survives_the_failure_of_any_one_request(project, hub, download, fault):
    for passed in count():
        forget()
        left = hub.fail("", *[None] * passed, fault)
        assert download(hub) == WHOLE[download]
        assert not project.leftovers()
        if left:
            break
    assert passed


def test_a_sentence_encoder_is_not_whole_without_its_pooling(hub):
    modules = [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]
    hub.push(
        repository("new") | {"modules.json": json.dumps(modules), "1_Pooling/config.json": "{}"}
    )
    [job] = FetchEncoder.of(EncoderFiles(hub="org/name"))
    job.run()
    whole = EncoderFiles.read(job.output)
    (encoders.folder_of(whole) / "1_Pooling/config.json").unlink()
    released = {name: sha256 for name, sha256 in whole.files.items() if "/" not in name}
    whole.model_copy(update={"files": released}).write(job.output)
    assert not job.has_files()
    job.download()
    assert job.has_files()


NAME = EncoderFiles(hub="org/name")


def publish(hub, folder):
    """Put a folder on the Hub, beside files that no job needs. Return those that are pinned."""
    paths = filter(Path.is_file, folder.rglob("*"))
    content = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    hub.push(content | {"pytorch_model.bin": "older", "onnx/config.json": "{}"})
    return {name: hashlib.sha256(data).hexdigest() for name, data in content.items()}


@pytest.fixture
def e5(hub, tiny_bert):
    """The Hub has a sentence encoder whose prompt is only in its card."""
    folder = sentence_encoder(tiny_bert, dense="Tanh")
    (folder / "README.md").write_text('Every text should start with "query: ".')
    return publish(hub, folder)


def cache_with_transformers():
    transformers.AutoModel.from_pretrained("org/name")
    transformers.AutoTokenizer.from_pretrained("org/name")


def cut_off(hub, how, monkeypatch):
    if how == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.fault = lambda _: how


@pytest.mark.parametrize("how", ["offline", 429, "drop"])
@pytest.mark.parametrize("ask", ["fetch", "without_weights"])
def test_a_part_of_a_model_in_the_cache_is_refused(hub, e5, monkeypatch, how, ask):
    cache_with_transformers()
    cut_off(hub, how, monkeypatch)
    with pytest.raises(InputError, match=r"whether the model has modules.json.* Run the command"):
        getattr(encoders, ask)(NAME)


@pytest.mark.parametrize("failures", [1, 2, 5])
def test_a_part_in_the_cache_is_completed_once_the_hub_answers(hub, e5, monkeypatch, failures):
    cache_with_transformers()
    hub.fail("", *[429] * failures)
    assert encoders.fetch(NAME).files == e5
    cut_off(hub, "offline", monkeypatch)
    assert encoders.fetch(NAME).files == e5


@pytest.mark.parametrize("how", ["offline", 429])
def test_a_whole_model_in_the_cache_needs_no_hub(hub, e5, pauses, monkeypatch, how):
    online = encoders.fetch(NAME)
    cut_off(hub, how, monkeypatch)
    assert (
        encoders.fetch(NAME) == online == EncoderFiles(hub="org/name", revision=hub.main, files=e5)
    )
    assert not pauses


@pytest.mark.parametrize("lost", ["README.md", "modules.json", "2_Dense/model.safetensors"])
def test_a_file_that_left_the_cache_is_missed_offline(hub, e5, monkeypatch, lost):
    (encoders.folder_of(encoders.fetch(NAME)) / lost).unlink()
    cut_off(hub, "offline", monkeypatch)
    for ask in (encoders.fetch, encoders.without_weights):
        with pytest.raises(InputError, match="did not give it"):
            ask(NAME)


def test_a_pinned_model_needs_only_its_own_files_in_the_cache(hub, e5, monkeypatch):
    for name in e5:
        folder = Path(hf_hub_download("org/name", name).removesuffix(name))
    cut_off(hub, "offline", monkeypatch)
    pin = EncoderFiles(hub="org/name", revision=hub.main, files=e5)
    assert encoders.folder_of(encoders.with_pooling_files(pin)) == folder


def test_a_cache_that_records_what_a_model_lacks_is_whole(hub, tiny_bert, monkeypatch):
    expected = publish(hub, tiny_bert)
    cache_with_transformers()
    with suppress(EntryNotFoundError):
        hf_hub_download("org/name", "modules.json")
    cut_off(hub, "offline", monkeypatch)
    assert encoders.fetch(NAME).files == expected


def test_a_tokenizer_that_transformers_cached_is_whole(hub, tiny_bert, monkeypatch):
    publish(hub, tiny_bert)
    transformers.AutoTokenizer.from_pretrained("org/name")
    cut_off(hub, "offline", monkeypatch)
    fetched = encoders.fetch(EncoderFiles(hub="org/name", tokenizer_only=True))
    assert set(fetched.files) == {"config.json", "tokenizer.json", "tokenizer_config.json"}


def test_the_conventions_and_the_files_are_known_without_the_weights(hub, e5):
    folder, names = encoders.without_weights(NAME)
    assert sorted(names) == sorted(e5)
    conventions = Conventions.of(folder, NAME, per_text=True)
    assert (conventions.prompt, conventions.sentence.dense[0].width) == ("query: ", 12)
    assert not any(request.endswith(f"{hub.main}/model.safetensors") for request in hub.asked)


def test_a_vocabulary_alone_is_a_tokenizer_on_the_hub(hub):
    hub.push({"config.json": "{}", "vocab.txt": "[UNK]", "model.safetensors": WEIGHTS})
    fetched = encoders.fetch(EncoderFiles(hub="org/name", tokenizer_only=True))
    assert list(fetched.files) == ["config.json", "vocab.txt"]


def test_an_encoder_that_left_the_cache_is_fetched_again_with_retries(hub):
    encoder(hub)
    shutil.rmtree("cache")
    left = hub.fail("GET .*safetensors", 503)
    folder = encoders.folder_of(pinned(EncoderFiles(hub="org/name")))
    assert (folder / "model.safetensors").read_text() == WEIGHTS
    assert not left


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "90"}, 90),
        ({"Retry-After": "soon"}, 2),
        ({"RateLimit": '"api";r=0;t=55'}, 55),
        ({"RateLimit": '"api";r=9;t=55'}, 2),
    ],
)
@pytest.mark.parametrize("download", [source, encoder])
def test_the_pause_that_a_server_asks_for_is_kept_and_announced(
    hub, pauses, capsys, download, headers, seconds
):
    hub.fail("", (429, headers))
    download(hub)
    assert pauses == [seconds]
    assert f"Retrying in {seconds} s, attempt 2 of 6." in capsys.readouterr().err


def test_retry_after_may_be_a_date(hub, pauses):
    hub.fail("", (503, {"Retry-After": formatdate(time.time() + 100, usegmt=True)}))
    source(hub)
    assert pauses == [pytest.approx(100, abs=10)]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (503, [2, 4, 8, 16, 32]),
        ((503, {"Retry-After": "250"}), [250, 250]),
        ((503, {"Retry-After": "86400"}), []),
    ],
)
@pytest.mark.parametrize("download", WHOLE)
def test_a_server_that_stays_down_is_given_up(project, hub, pauses, download, fault, expected):
    hub.fault = lambda _: fault
    with pytest.raises(InputError, match="503"):
        download(hub)
    assert pauses == expected
    assert not project.leftovers()


@pytest.mark.parametrize("status", [401, 403, 404])
@pytest.mark.parametrize("download", WHOLE)
def test_a_refusal_is_not_retried(hub, pauses, download, status):
    hub.fault = lambda _: status
    with pytest.raises(InputError, match=str(status)):
        download(hub)
    assert not pauses


@pytest.mark.parametrize("download", WHOLE)
def test_a_server_that_was_never_reached_is_not_waited_for(hub, pauses, download):
    hub.stop()
    with pytest.raises(InputError):
        download(hub)
    assert not pauses


@pytest.mark.parametrize("download", WHOLE)
def test_a_machine_without_a_network_fails_at_once(hub, pauses, monkeypatch, download):
    def no_names(*_, **__):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", no_names)
    with pytest.raises(InputError, match="name resolution"):
        download(hub)
    assert not pauses


@pytest.mark.parametrize("download", [source, encoder])
def test_a_server_that_goes_away_is_waited_for(hub, pauses, monkeypatch, download):
    monkeypatch.setattr(retry, "say", lambda _: hub.stop())
    hub.fail("", "drop")
    with pytest.raises(InputError):
        download(hub)
    assert len(pauses) == retry.MOST_ATTEMPTS - 1


@pytest.mark.parametrize("download", [encoder, task, corpus])
def test_offline_mode_fails_at_once(hub, pauses, monkeypatch, download):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError):
        download(hub)
    assert not pauses
    assert not hub.asked


def test_a_wrong_checksum_is_not_retried(hub):
    hub.push({"model.safetensors": "other weights"})
    with pytest.raises(InputError, match="wrong checksum"):
        source(hub)
    assert len(hub.asked) == 1


def test_a_corpus_goes_on_from_its_last_shard_with_new_attempts(hub):
    failures = retry.MOST_ATTEMPTS - 1
    left = {"part-1.jsonl": failures, "part-2.jsonl": failures}

    def fault(request):
        if request.startswith("GET") and left.get(name := request.rpartition("/")[2]):
            left[name] -= 1
            return 520  # one that the libraries do not retry themselves
        return None

    hub.fault = fault
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hub_corpora, "say", (written := []).append)
        assert corpus(hub) == texts("old")
    assert not any(left.values())
    assert len(written) == hub_corpora.Copied.read(CORPUS.output).shards


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_corpus_that_breaks_off_after_every_shard_is_whole(hub, monkeypatch, suffix):
    frames = [pd.DataFrame({"text": texts("old", [part])}) for part in range(3)]
    write = {
        "jsonl": lambda frame: frame.to_json(orient="records", lines=True),
        "parquet": lambda frame: frame.to_parquet(row_group_size=4),
    }[suffix]
    hub.push({f"train-{part}.{suffix}": write(frame) for part, frame in enumerate(frames)})
    stream = hub_corpora._stream

    def one_shard(job, done):
        yield (shard := next(stream(job, done)))
        if shard[1]:
            raise ConnectionResetError

    monkeypatch.setattr(hub_corpora, "_stream", one_shard)
    assert corpus(hub) == texts("old")


@pytest.mark.parametrize(
    ("hidden", "fault"),
    [
        (r"/resolve/.*(?<!README\.md)$", (401, {"X-Error-Code": "GatedRepo"})),
        (r"/resolve/.*(?<!README\.md)$", (403, {"X-Error-Code": "GatedRepo"})),
        ("", (404, {"X-Error-Code": "RepoNotFound"})),
    ],
    ids=["gated", "terms", "private"],
)
@pytest.mark.parametrize(
    ("download", "page"), [(encoder, ""), (task, "datasets/"), (corpus, "datasets/")]
)
def test_a_gated_or_private_repository_names_the_token_and_the_terms(
    hub, pauses, download, page, hidden, fault
):
    hub.fail(hidden, *[fault] * 100)
    remedy = f"accept its terms at https://huggingface.co/{page}org/name and set HF_TOKEN"
    with pytest.raises(InputError, match=remedy):
        download(hub)
    assert not pauses


@pytest.mark.parametrize("dataset", ["org/name", "org/name@main"])
def test_all_splits_come_from_the_commit_that_was_first_seen(hub, dataset):
    first = hub.main
    task(hub, "train", dataset)
    hub.push(repository("new"))
    assert task(hub, "test", dataset) == texts("old", [3])
    [record] = Path("results/work/commits").glob("*.json")
    assert json.loads(record.read_bytes()) == {"dataset": dataset, "commit": first}
    with pytest.raises(InputError, match=f"held to commit {first}.* has no split 'dev'"):
        task(hub, "dev", dataset)
    assert task(hub, "test", f"org/name@{hub.main}") == texts("new", [3])


def test_jobs_that_start_together_agree_on_the_commit(hub):
    editions = count()

    def push_before_each_answer(_request):
        hub.push(repository(next(editions)))

    hub.fault = push_before_each_answer
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(hub_datasets._commit, ["org/name"] * 4))) == 1


def test_a_corpus_keeps_its_commit_when_it_resumes_and_when_it_is_fetched_again(hub):
    hub.fail("GET .*part-2", *[403] * 100)
    with pytest.raises(InputError):
        corpus(hub)
    assert (CORPUS.folder / "progress.json").is_file()
    hub.fail("")
    hub.push(repository("new"))
    assert corpus(hub) == texts("old")
    (CORPUS.folder / "00001.parquet").unlink()
    assert not CORPUS.has_files()
    Refetch(name="c", fetch=CORPUS).run()
    assert stored_passages() == texts("old")


def test_another_commit_in_the_cache_never_stands_in(hub):
    datasets.load_dataset("org/name")
    hub.push(repository("new"))
    left = hub.fail("/revision/[0-9a-f]{40}", 520)
    assert task(hub) == texts("new")
    assert not left


def test_a_stored_corpus_without_a_recorded_commit_is_not_fetched_again(hub):
    corpus(hub)
    shutil.rmtree(hub_datasets.COMMITS)
    hub.asked.clear()
    assert CORPUS.has_files()
    assert stored_passages() == texts("old")
    assert not hub.asked
    assert set(json.loads(CORPUS.output.read_bytes())) == {"shards", "size", "sha256", "position"}


def test_a_task_that_is_too_large_is_refused_though_its_card_gives_no_size(hub, monkeypatch):
    monkeypatch.setattr(hub_datasets, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="the limit is 100 a split"):
        task(hub)


def test_a_folder_needs_no_hub(project, hub):
    for name, content in repository("mine").items():
        project.write(f"org/name/{name}", content)
    assert task(hub) == corpus(hub) == texts("mine")
    assert not hub.asked
    assert not hub_datasets.COMMITS.exists()
