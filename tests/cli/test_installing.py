"""What the package allows, and which Python `make` installs it with."""

import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from support import HOME, require

PROJECT = tomllib.loads((HOME / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ALLOWED = {needed.name: needed.specifier for needed in map(Requirement, PROJECT["dependencies"])}

# It answers -V and -c as the version in it would, and does nothing else.
PYTHON = """#!{real} -S
import sys
sys.version_info = (3, {minor}, 1)
if sys.argv[1] == "-V":
    print("Python 3.{minor}.1")
if sys.argv[1] == "-c":
    sys.modules.update({missing})
    exec(sys.argv[2])
"""


def test_the_ranges_allow_what_works():
    assert all(version in ALLOWED["torch"] for version in ("2.11.0", "2.13.0+cu126", "3.0"))
    assert list(ALLOWED["transformers"].filter(["5.16.0", "5.17.0"])) == ["5.17.0"]
    assert {"sentencepiece", "protobuf"} <= set(ALLOWED)
    pythons = SpecifierSet(PROJECT["requires-python"])
    assert [minor for minor in range(9, 16) if f"3.{minor}.1" in pythons] == [11, 12, 13]


def test_each_dependency_is_pinned_within_its_range():
    lines = (HOME / "envs/requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = dict(line.split("==") for line in lines[1:])
    assert [name for name, allowed in ALLOWED.items() if pins[name] not in allowed] == []


def test_the_pins_for_serving_are_among_the_tested_ones():
    tested, serving = (
        {*(HOME / "envs" / name).read_text(encoding="utf-8").splitlines()[1:]}
        for name in ("requirements.txt", "requirements-serving.txt")
    )
    assert serving < tested


@pytest.fixture
def make(project):
    """Print the commands of a target on a machine with these Pythons, by path."""
    require(program := shutil.which("make"), "make is not installed")
    for name in ("Makefile", "pyproject.toml", "envs/requirements.txt"):
        project.write(name, (HOME / name).read_bytes())

    def dry_run(pythons, *arguments):
        for path, kind in pythons.items():
            minor, missing = (12, {"ensurepip": None}) if kind == "no venv" else (kind, {})
            script = PYTHON.format(real=sys.executable, minor=minor, missing=missing)
            project.write(path, "#!/bin/sh\nexit 127\n" if kind == "shim" else script).chmod(0o755)
        done = subprocess.run(
            [program, "--dry-run", *(arguments or [".venv/installed"])],
            env={"PATH": f"{project.folder}/first:{project.folder}/my second"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.stdout.replace(f"{project.folder}/", "").replace("'", "")

    return dry_run


@pytest.mark.parametrize(
    ("pythons", "chosen"),
    [
        ({"first/python3": 14, "first/python3.13": 13}, "first/python3.13"),
        ({"first/python3": 10, "my second/python3": 12}, "my second/python3"),
        ({"first/python3.11": "shim", "my second/python3.11": 11}, "my second/python3.11"),
        ({"first/python3.12": "no venv", "first/python3.13": 13}, "first/python3.13"),
        ({"first/python3.13": 13, "my second/python3.11": 11}, "my second/python3.11"),
    ],
)
def test_make_picks_a_python_that_works(make, pythons, chosen):
    assert make(pythons).startswith(f"{chosen} -m venv")


def test_make_says_what_to_install(make):
    output = make({"first/python3": 14, "first/python3.11": "shim"})
    assert "Found no Python 3.11, 3.12 or 3.13 with venv. Install one" in output
    assert "pip" not in output


def test_a_given_python_wins(make):
    pythons = {"first/python3.11": 11, ".venv/bin/python": 11, "mine/python": 14}
    output = make(pythons, ".venv/installed", "PYTHON=mine/python")
    assert output.startswith("mine/python -m venv --clear .venv")


@pytest.mark.parametrize(
    ("own", "command"),
    [(13, ".venv/bin/python -m venv .venv"), (14, "first/python3.11 -m venv --clear .venv")],
)
def test_an_environment_is_kept_if_its_python_works(make, own, command):
    output = make({"first/python3.11": 11, ".venv/bin/python": own})
    assert output.splitlines()[0].split() == command.split()


def test_a_target_with_its_environment_needs_no_python(make, project):
    project.write(".venv/installed", "")
    assert make({}, "run").startswith(".venv/bin/encoderlab run")
