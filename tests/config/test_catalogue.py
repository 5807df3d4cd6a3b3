import re
import tomllib

import pytest
import yaml

from encoderlab.config import overrides, schema, suites
from encoderlab.errors import InputError
from encoderlab.methods.catalogue import check_table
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
        (f"tasks: {{t: {TASK}, columns: {{txt: a}}}}}}", "'txt' is no column of spans. Did"),
        (f"tasks: {{t: {TASK}, train: b.csv}}}}", "tasks.t: 'train' cannot stand beside 'files'"),
        (f"tasks: {{t: {TASK}, split: [0.5, 0.1, 0.1]}}}}", "three shares that add up to 1"),
        (f"tasks: {{a/b: {TASK}}}}}", "tasks.a/b: this name becomes part of a file name"),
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
    project.set(recipes={"two-cores": {"epochs": schema.Schedule().epochs}})
    schedule = project.trials("mafengwo-30")[1].schedule
    assert (schedule.epochs, schedule.batch_size, schedule.dropout) == (30, 64, 0.3)


def test_an_encoder_alone_is_tuned_with_bamiberts_recipe(project, tiny_bert):
    trials = project.study({"encoder": str(tiny_bert)}).set(tables={"x": {"recipe": None}}).trials()
    assert [trial.learning_rate for trial in trials] == [1e-5, 2e-5, 5e-5]
    assert (trials[0].schedule.epochs, trials[0].schedule.batch_size) == (30, 32)
    assert trials[0].encoder_use.tuned


def test_the_mafengwo_table_declares_the_study(project):
    trials = {trial.key: trial for trial in project.trials("mafengwo")}.values()
    assert {(t.schedule.epochs, t.schedule.batch_size) for t in trials} == {(80, 512)}
    assert [t.reading.seq_len for t in trials if t.input == "characters"] == [None]
    assert [t.reading.seq_len for t in trials if t.input == "vectors"] == [50, 70, 100]
    assert [t.method.frozen for t in trials if t.input == "transformer"] == [True] * 6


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
    project.write("a.txt", "西湖"), project.write("b.txt", "故宫")
    with pytest.raises(InputError, match="names matches several files"):
        project.task(files="a.txt", names="*.txt").planner().data("t")


def checked(project, model, kind="spans", **task):
    project.study({"encoder": "a/b", **model}).task(kind=kind, **task)
    check_table(project.planner().catalogue, "x")


@pytest.mark.parametrize(
    ("model", "kind", "message"),
    [
        ({"output": "targets"}, "classification", "'output: targets', which needs spans"),
        ({"output": "targets", "lookup": True}, "aspects", "'output: targets' and 'lookup'"),
        ({"output": "crf"}, "aspects", "a CRF"),
        ({"pooling": "head"}, "spans", "'pooling: head', which is for a whole text"),
        ({"prompt": "a: "}, "spans", "a 'prompt'"),
        ({"segmenter": "pyvi"}, "spans", "a 'segmenter', which needs 'language: vi'"),
        ({"segmenter": "rdrsegmenter"}, "classification", "a 'segmenter'"),
    ],
    ids=str,
)
def test_a_key_that_cannot_affect_a_task_is_an_error(project, model, kind, message):
    with pytest.raises(InputError, match=f"tables.x: 'm' has {message}.* not fit 't'.*use a model"):
        checked(project, model, kind)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        ({"pooling": "mean"}, {}),
        ({"prompt": ""}, {}),
        ({"pooling": "head", "prompt": "a: "}, {"kind": "aspects"}),
        ({"segmenter": "pyvi"}, {"language": "vi-VN"}),
        ({"segmenter": "pyvi"}, {"language": "und"}),
        ({"segmenter": "pyvi"}, {"language": "en", "segmented": True}),
    ],
    ids=str,
)
def test_a_key_that_says_what_runs_is_allowed(project, model, task):
    checked(project, model, **task)


def test_a_task_that_is_left_out_needs_no_fitting_model(project):
    project.set(tables={"x": {"tasks": ["phoner", "vispam"], "models": "best-zh-spans"}})
    check_table(project.set(without="vispam").planner().catalogue, "x")


def test_every_shipped_table_has_fitting_models(project):
    for named in [[], *([path.stem] for path in suites.FOLDER.glob("*.yaml"))]:
        catalogue = project.set(suites=named).planner().catalogue
        for name in catalogue.tables:
            check_table(catalogue, name)


@pytest.mark.slow
def test_a_misnamed_row_stops_its_own_table_only_and_a_run_names_what_it_inherits(project):
    project.set(
        tables={
            "x": {"tasks": "sample-sentiment", "models": "best-zh-spans"},
            "ablation": {"tasks": "sample-targets", "models": "bilstm-crf"},
        }
    )
    output = project.snakemake("results/tables/x.csv", "-n", fails=True)
    assert "'best-zh-spans' has 'output: targets' and 'lookup', which need spans" in output
    assert "Traceback" not in output
    assert (
        "tables.ablation sets models, tasks, and inherits seq_lens: [256], recipe: picking, "
        "cost: true."
    ) in project.snakemake("results/tables/ablation.csv", "-n")


@pytest.mark.parametrize(
    ("config", "line"),
    [
        ("tables: {baidu: null}", "tables.baidu is removed."),
        ("recipes: {sample: {epochs: 2, batch_size: null}}", "batch_size, and inherits nothing."),
        ("tasks: {baidu: {columns: {text: a}}}", "test.txt, columns.target: ot."),
    ],
)
def test_each_changed_built_in_is_named(config, line):
    assert line in overrides.override_notice(yaml.safe_load(config), HOME / "config.yaml")


def test_a_config_that_changes_no_built_in_gets_no_notice(project, characters):
    built_in = HOME / "config.yaml"
    assert not overrides.override_notice(
        project.study(characters).set(default="x").config, built_in
    )
    assert not overrides.override_notice(yaml.safe_load(built_in.read_bytes()), built_in)
    assert not overrides.override_notice({"tables": {"baidu": {"seeds": 1}}}, None)


@pytest.fixture
def shipped(project, monkeypatch):
    monkeypatch.setattr(suites, "FOLDER", project.folder / "suites")
    project.write("suites/few-shot.yaml", (HOME / "suites/few-shot.yaml").read_bytes())
    table = "tables: {extra: {tasks: sample-targets, models: bilstm-crf, recipe: brief}}"
    project.write("suites/more.yaml", f"recipes: {{brief: {{epochs: 2}}}}\n{table}")
    project.write("suites/other.yaml", "recipes: {brief: {epochs: 3}}")
    project.write("suites/bossy.yaml", "default: [baidu]")


def test_a_suite_is_loaded_only_when_named_and_a_config_changes_it(project, shipped):
    project.set(tables={"extra": {"tasks": "sample-targets", "models": "bilstm-crf", "seeds": 7}})
    assert project.trials("extra")[0].schedule.epochs == 80
    assert not overrides.override_notice(project.config, HOME / "config.yaml")
    [trial] = project.set(suites="more").trials("extra")
    assert (trial.schedule.epochs, trial.seed) == (2, 7)
    assert "inherits recipe: brief." in overrides.override_notice(
        project.config, HOME / "config.yaml"
    )
    assert "extra" not in project.set(tables={"extra": None}).planner().catalogue.tables


@pytest.mark.parametrize(
    ("named", "message"),
    [
        (
            ["moar"],
            "suites: 'moar' is not a suite that ships with encoderlab. Did you mean 'more'?",
        ),
        (["../suites/more"], "is not a suite"),
        (["more", "other"], "'more' and 'other' each have their own recipes.brief"),
        (["bossy"], "a suite only adds entries. Remove 'default'."),
    ],
)
def test_suites_that_cannot_be_loaded(project, shipped, named, message):
    with pytest.raises(InputError, match=re.escape(message)):
        project.set(suites=named).planner()


BUILT_IN = {
    "sources": """
        cote/mafengwo/train.txt cote/mafengwo/test.txt cote/baidu/train.txt cote/baidu/test.txt
        cote/dianping/train.txt cote/dianping/test.txt phoner/train_syllable.json
        phoner/dev_syllable.json phoner/test_syllable.json visfd/UIT-ViSFD.zip
        vispam/vispamdetection_dataset.zip vsfc vinli absa sogou viwiki
    """,
    "tasks": """
        mafengwo mafengwo-30 baidu dianping sample-targets vinli phoner vsfc-sentiment
        vsfc-topic vispam visfd absa-hotel absa-restaurant sample-entities sample-sentiment
        sample-pairs sample-aspects
    """,
    "corpora": """
        sogou fineweb-2 viwiki sample-vietnamese
    """,
    "vectors": """
        word2vec
    """,
    "tokenizers": """
        bamibert viwiki sample
    """,
    "encoders": """
        bamibert-scratch viwiki-small viwiki-small-random sample-tiny
    """,
    "models": """
        baseline bilstm-crf word2vec-bilstm-crf bert-bilstm-crf roberta-bilstm-crf
        xlmr-bilstm-crf bert-bilstm-targets best-zh-spans bert-bigru-lookup bert-cnn-lstm-lookup
        bert-attention-lookup bamibert videberta visobert xlmr phobert bamibert-scratch
        viwiki-small viwiki-small-random sample-tiny
    """,
    "recipes": """
        opinion-targets picking two-cores sample xlmr-cpu small-encoder tiny-encoder
    """,
    "tables": """
        mafengwo mafengwo-len50 mafengwo-len70 mafengwo-len100 mafengwo-30 mafengwo-30-len100
        ablation baidu sample-targets vietnamese vietnamese-sizes xlmr-cpu vietnamese-cpu
        sample-vietnamese
    """,
}


def test_config_yaml_keeps_its_names_and_new_ones_go_into_suites():
    """A new name there would be merged with a user's entry of that name."""
    config = yaml.safe_load((HOME / "config.yaml").read_bytes())
    pinned = {section: set(names.split()) for section, names in BUILT_IN.items()}
    assert {section: set(config[section]) for section in suites.SECTIONS} == pinned
    for path in suites.FOLDER.glob("*.yaml"):
        for section, declared in suites.entries({"suites": path.stem}).items():
            assert not pinned[section] & declared.keys()


def test_the_wheel_carries_the_suites():
    build = tomllib.loads((HOME / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"]["suites"] == "encoderlab/project/suites"
    assert suites.FOLDER.is_dir()


def test_a_table_borrows_a_suites_model_without_loading_or_capturing_its_name(project):
    project.set(models={"minilm-probe": {"baseline": True}})
    project.set(tables={"x": {"tasks": "sample-sentiment", "models": "few-shot.minilm-probe"}})
    catalogue = project.planner().catalogue
    assert catalogue.models["few-shot.minilm-probe"].method == "probe"
    assert catalogue.models["minilm-probe"].needs.encoder is None
    assert "banking77" not in catalogue.tasks
