import gc
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import transformers

from encoderlab.drafting.durations import Machine
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from support import FILLERS, PLACES, Project, sentences

# Those change torch for their whole process, so test_devices.py runs them in one of their own.
collect_ignore = [] if os.environ.get("ENCODERLAB_DEVICE") == "simulated" else ["simulated"]

TINY = {"layers": 1, "width": 32, "heads": 2, "block": 32, "batch_size": 5, "learning_rate": 0.01}


@pytest.fixture(autouse=True, scope="session")
def plain_machine():
    """No GPU, no cluster's controller to wait for, and no core kept busy by an idle thread."""
    os.environ.update(SLURM_CONF=os.devnull, OMP_WAIT_POLICY="PASSIVE")
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("ENCODERLAB_TEST_GPU", "")
    torch.set_num_threads(1)
    gc.freeze()


@pytest.fixture(autouse=True)
def without_plots(request, monkeypatch):
    """They take longer than a tiny training. Tables built through Snakemake still have them."""
    if request.module.__name__ != "test_pages":
        monkeypatch.setattr("encoderlab.report.writing.plots", lambda *_: [])


@pytest.fixture(autouse=True)
def patient_offers(monkeypatch):
    """Each command that `init` offers is tried first, however busy the machine is."""
    monkeypatch.setattr("encoderlab.cli.offers.PATIENCE", float("inf"))


@pytest.fixture(autouse=True)
def two_plain_cores(monkeypatch):
    """What `init` drafts does not depend on the machine that runs the tests."""
    monkeypatch.setattr(Machine, "here", lambda has_gpu: Machine())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A random two-layer BERT that knows the generated reviews' characters."""
    folder = tmp_path_factory.mktemp("tiny-bert")
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "2019"]
    entries = special + sorted(set("".join(PLACES + FILLERS)) - set("IFS2019"))
    vocabulary = {entry: index for index, entry in enumerate(entries)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(entries),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=130,
    )
    model = transformers.BertForMaskedLM(config)
    model.bert.embeddings.position_embeddings.weight.data *= 0.1  # lets a few reviews teach it
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def frozen(tiny_bert):
    layers = {"frozen": True, "context": "bilstm", "hidden": 16, "output": "crf"}
    return {"encoder": str(tiny_bert), **layers}


@pytest.fixture
def characters():
    return {"encoder": "characters", "context": "bilstm", "hidden": 16, "output": "crf"}


@pytest.fixture
def server(tmp_path_factory):
    """Serves `server.folder` on loopback and records the paths that are asked for."""
    folder, asked = tmp_path_factory.mktemp("served"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    httpd.folder, httpd.asked, httpd.url = folder, asked, f"http://127.0.0.1:{httpd.server_port}"
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


@pytest.fixture
def declare(project):
    """Declares the encoder `e` over generated sentences, and returns its job."""
    project.write("corpus.txt", "\n".join(sentences(300)))
    project.set(
        corpora={"c": {"files": "corpus.txt"}},
        tokenizers={"k": {"corpora": "c", "entries": 100}},
        encoders={"e": {"tokenizer": "k", "corpora": "c", "precision": "fp32", **TINY}},
    )

    def plan(**keys):
        view = project.set(encoders={"e": keys}).planner().pretrained(PublishEncoder, "e")
        return project.job(view.needs()[0])

    return plan
