import re

import pytest
import yaml

from encoderlab.catalogue import entries
from encoderlab.errors import InputError
from support import HOME

TASK = "{kind: spans, language: zh, files: a.csv"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("tabels: {}", "tabels: unknown key. Did you mean 'tables'?"),
        ("recipes: {r: {epoch: 3}}", "recipes.r.epoch: unknown key. Did you mean 'epochs'?"),
        ("recipes: {r: {epochs: 0}}", "recipes.r.epochs: 0 is not valid here"),
        ("recipes: {r: {learning_rates: [fast]}}", "recipes.r.learning_rates: 'fast' is not"),
        ("recipes: {r: 3}", "recipes.r: 3 is not valid here. Write it as 'key: value'"),
        (f"tasks: {{t: {TASK}, columns: {{txt: a}}}}}}", "tasks.t.columns.txt: unknown key. Did"),
        (f"tasks: {{t: {TASK}, train: b.csv}}}}", "tasks.t: 'train' cannot stand beside 'files'"),
        (f"tasks: {{t: {TASK}, split: [0.5, 0.1, 0.1]}}}}", "three shares that add up to 1"),
        (f"tasks: {{a/b: {TASK}}}}}", "tasks.a/b: this name becomes a file name"),
        ("tasks: {t: {kind: spans, files: a.csv}}", "tasks.t.language: this key is missing"),
        ("tasks: {mafengwo: {language: Chinese}}", "'Chinese' is no language code"),
        ("models: {m: {encoder: a/b, context: biLSTN}}", "Did you mean 'bilstm'?"),
        ("models: {m: {encoder: characters, frozen: true}}", "models.m: 'frozen' would leave"),
        ("models: {m: {encoder: a/b, lookup: true}}", "'lookup' needs 'output: targets'"),
        ("models: {m: {encoder: a/b, recipe: sampel}}", "Did you mean 'sample'?"),
        ("tables: {x: {tasks: baidu, models: [bilstm_crf]}}", "Did you mean 'bilstm-crf'?"),
        ("default: [mafengwoo]", "default: 'mafengwoo' is not declared under 'tables'"),
        ("sources: {a: {url: 'https://example.com/a'}}", "sources.a: a download must be pinned"),
    ],
)
def test_mistakes_name_the_entry_and_the_nearest_valid_value(project, config, message):
    with pytest.raises(InputError, match=re.escape(message)):
        project.set(**yaml.safe_load(config)).planner()


@pytest.mark.parametrize(
    ("encoder", "message"),
    [("word2vek", "Did you mean 'word2vec'"), ("./no/such/folder", "no folder with a config")],
)
def test_an_encoder_that_is_neither_declared_nor_a_folder(project, encoder, message):
    with pytest.raises(InputError, match=f"models.m.encoder: .*{message}"):
        project.study({"encoder": encoder}).trials()


def test_null_removes_an_entry_or_a_key(project):
    project.set(tables={"mafengwo": None, "sample-targets": {"recipe": None}})
    tables = project.planner().catalogue.tables
    assert "mafengwo" not in tables
    assert tables["sample-targets"].recipe is None


def test_one_rate_is_one_trial_however_it_is_spelled(project, characters):
    rates = yaml.safe_load("[1e-5, 1e-05, 0.00001, 1.0e-5]")
    [trial] = project.study(characters, {"learning_rates": rates}).trials()
    assert project.set(recipes={"r": {"learning_rates": 1e-5}}).trials() == [trial]


def test_a_tables_recipe_overrides_only_the_keys_that_it_sets(project):
    project.set(recipes={"two-cores": {"epochs": entries.Schedule().epochs}})
    schedule = project.trials("mafengwo-30")[1].schedule
    assert (schedule.epochs, schedule.batch_size, schedule.dropout) == (30, 64, 0.3)


def test_an_encoder_alone_is_tuned_with_bamiberts_recipe(project, tiny_bert):
    trials = project.study({"encoder": str(tiny_bert)}).set(tables={"x": {"recipe": None}}).trials()
    assert [trial.learning_rate for trial in trials] == [1e-5, 2e-5, 5e-5]
    assert (trials[0].schedule.epochs, trials[0].schedule.batch_size) == (30, 32)
    assert trials[0].tunes_transformer


def test_the_mafengwo_table_declares_the_study(project):
    trials = {trial.key: trial for trial in project.trials("mafengwo")}.values()
    assert {(t.schedule.epochs, t.schedule.batch_size) for t in trials} == {(80, 512)}
    assert [t.reading.seq_len for t in trials if t.input == "characters"] == [None]
    assert [t.reading.seq_len for t in trials if t.input == "vectors"] == [50, 70, 100]
    assert [t.layers.frozen for t in trials if t.input == "transformer"] == [True] * 6


def published(project, table="mafengwo"):
    return {
        (run.model, run.seq_len): {metric: f.value for metric, f in run.published.items()}
        for run in project.planner().table(table).runs
    }


def test_published_figures_follow_the_model_and_the_length(project):
    figures = published(project)
    assert figures["roberta-bilstm-crf", 100] == {"precision": 91.22, "recall": 84.68, "f1": 87.83}
    assert figures["bert-bilstm-crf", 50]["f1"] == 85.90
    assert figures["bilstm-crf", 50]["f1"] == figures["bilstm-crf", 70]["f1"] == 78.54
    assert all(figures.values())
    assert not any(published(project, "mafengwo-30").values())


@pytest.mark.parametrize(
    "change",
    [
        {"models": {"roberta-bilstm-crf": {"encoder": "FacebookAI/xlm-roberta-base"}}},
        {"models": {"roberta-bilstm-crf": {"frozen": False}}},
        {"tasks": {"mafengwo": {"dev_size": 100}}},
        {"sources": {"cote/mafengwo/test.txt": {"sha256": "0" * 64}}},
        {"tables": {"mafengwo": {"split": "dev"}}},
    ],
)
def test_published_figures_leave_with_the_studys_data_or_encoder(project, change):
    assert not published(project.set(**change))["roberta-bilstm-crf", 100]


def test_published_figures_allow_another_corpus_but_no_other_vectors(project):
    cell = "word2vec-bilstm-crf", 50
    assert published(project.set(vectors={"word2vec": {"corpora": "sogou", "language": "zh"}}))[
        cell
    ]
    assert not published(project.set(vectors={"word2vec": {"dimensions": 8}}))[cell]


def test_a_length_that_an_own_encoder_cannot_see_is_refused_before_it_is_pretrained(project):
    with pytest.raises(InputError, match=r"more than encoders.sample-tiny can see.*at most 78"):
        project.set(tables={"sample-vietnamese": {"seq_lens": 79}}).planner().table(
            "sample-vietnamese"
        )


def test_paths_that_would_be_half_read_are_refused(project):
    project.write("a.txt", "西湖"), project.write("b.txt", "故宫"), project.write("c.zip", "")
    with pytest.raises(InputError, match="names matches several files"):
        project.task(files="a.txt", names="*.txt").planner().data("t")
    project.set(
        corpora={"sogou": {"files": "c.zip/a"}},
        vectors={"word2vec": {"corpora": ["task", "sogou"]}},
    )
    with pytest.raises(InputError, match=r"c.zip/a is in a zip file"):
        project.planner().table("mafengwo")


def test_every_key_is_documented():
    page = "".join((HOME / f"docs/{n}.md").read_text("utf-8") for n in ("configuration", "cluster"))
    kinds = [v for v in vars(entries).values() if isinstance(v, type(entries.Entry))]
    assert [key for kind in kinds for key in kind.model_fields if f"`{key}`" not in page] == []
