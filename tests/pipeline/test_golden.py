"""Each stage's results on fixed input, filed under the versions that made them.

If one of these fails, a change has altered results or renamed users' folders. Raise the
VERSION of the stage's job, and record the new figures with it.
"""

import hashlib

import pytest
from gensim.models import KeyedVectors

from encoderlab.pipeline.stages import STAGES
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder, PublishVectors
from encoderlab.runs.pretraining import PretrainingReport
from encoderlab.runs.results import TrialResult
from support import token_ids


def test_the_figures_below_belong_to_these_versions():
    raised = {kind.__name__: kind.VERSION for kind in STAGES.values() if kind.VERSION != 1}
    assert raised == {"Train": 4, "Audit": 3, "Tabulate": 4} | dict.fromkeys(
        ["Label", "Encode", "Memorise", "Combine", "Pretrain", "Grade"], 2
    )


def test_prepared_data(project):
    project.prepare("sample-targets")
    splits = sorted(project.folder.glob("results/work/splits/sample-targets/*/*.jsonl"))
    assert len(splits) == 3
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in splits)).hexdigest()
    assert digest[:16] == "329a7192c8ca4883"


def test_folder_names(project):
    runs = project.planner().table("mafengwo-30-len100").runs
    assert [run.selection.parent.name for run in runs] == [
        "baseline-a5e2902d9e",
        "bilstm-crf-068e9d66a4",
        "word2vec-bilstm-crf-len100-afd3dc1a1a",
        "bert-bilstm-crf-len100-df2922ad42",
        "xlmr-bilstm-crf-len100-c22319884d",
    ]


def test_word_vectors(project):
    job = project.build(project.planner().pretrained(PublishVectors, "word2vec/sample-targets"))
    vectors = KeyedVectors.load_word2vec_format(job.output, binary=True)
    assert (len(vectors), abs(vectors.vectors).sum()) == pytest.approx((203, 2119.9), rel=1e-3)


@pytest.mark.parametrize(
    ("model", "losses"),
    [("characters", [11.667, 2.373, 0.8225]), ("frozen", [6.203, 3.532, 2.240])],
)
def test_training(project, request, model, losses):
    # Without dropout, whose random numbers differ between kinds of CPU.
    [job] = project.study(request.getfixturevalue(model), {"dropout": 0}, seq_lens=8).trials()
    epochs = TrialResult.read(project.build(job).output).outcome.epochs
    assert [epoch.loss for epoch in epochs] == pytest.approx(losses, rel=1e-2)


@pytest.mark.parametrize(
    ("pooling", "tuning"), [("mean", [5.877, 4.768, 4.444]), ("auto", [6.207, 5.026, 4.964])]
)
@pytest.mark.slow
def test_pretraining_and_tuning(project, pooling, tuning):
    corpora, sizes = "sample-vietnamese", {"layers": 1, "width": 32, "heads": 2, "block": 64}
    steps = {"batch_size": 8, "learning_rate": 3e-3, "dropout": 0, "precision": "fp32"}
    model = {"encoder": "e", "pooling": pooling}
    project.study(model, {"dropout": 0}, tasks="sample-aspects", seq_lens=32).set(
        recipes={"r": {"learning_rates": 3e-3}},
        tokenizers={"k": {"corpora": corpora, "entries": 300}},
        encoders={"e": {"tokenizer": "k", "corpora": corpora, **sizes, **steps}},
    )
    epochs = TrialResult.read(project.build(project.trials()[0]).output).outcome.epochs
    job = project.job(project.planner().pretrained(PublishEncoder, "e").needs()[0])
    losses = [PretrainingReport.read(job.output).held_out_loss, *(epoch.loss for epoch in epochs)]
    assert hashlib.sha256(token_ids(job.tokens)).hexdigest()[:16] == "15691cfd735aac36"
    assert losses == pytest.approx([5.57, *tuning], rel=1e-2)
