"""Each stage's results on fixed input, filed under the versions that made them.

If one of these fails, a change has altered results or renamed users' folders. Raise the
VERSION of the stage's job, and record the new figures with it.
"""

import hashlib

import pytest
from gensim.models import KeyedVectors

from encoderlab import step
from encoderlab.training.results import TrialResult


def test_the_figures_below_belong_to_these_versions():
    assert {kind.__name__: kind.VERSION for kind in step.STAGES if kind.VERSION != 1} == {}


def test_prepared_data(project):
    project.prepare("sample-targets")
    splits = sorted(project.folder.glob("results/work/splits/sample-targets/*/*.jsonl"))
    assert len(splits) == 3
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in splits)).hexdigest()
    assert digest[:16] == "329a7192c8ca4883"


def test_folder_names(project):
    runs = project.planner().table("mafengwo-30-len100").runs
    assert [run.selection.parent.name for run in runs] == [
        "baseline-38370a14f1",
        "bilstm-crf-c481056a8e",
        "word2vec-bilstm-crf-len100-4722eb4488",
        "bert-bilstm-crf-len100-bc0a6964e2",
        "xlmr-bilstm-crf-len100-ed4f3be2b7",
    ]


def test_word_vectors(project):
    job = project.build(project.planner().vectors("word2vec/sample-targets"))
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
