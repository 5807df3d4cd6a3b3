"""Clean, search and pack generated corpora of two sizes, and compare time and memory by rule."""

import argparse
import json
import os
import re
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from encoderlab.home import HOME
from works import FOLDER, pipeline

WORDS_PER_SENTENCE, SENTENCES, FILE_MEGABYTES = 16, 30, 50
COPIES = 0.1  # the share of passages that repeat an earlier one with another start


def generate(folder: Path, megabytes: int) -> None:
    """Write passages of about 2.5 kB, whose words are drawn from the Vietnamese sample."""
    sample = (HOME / "data/sample/vietnamese/corpus.txt").read_text(encoding="utf-8")
    words, random = np.array(re.findall(r"\w+", sample), object), np.random.default_rng(0)
    folder.mkdir(parents=True)
    earlier: list[str] = []
    for number in range(megabytes // FILE_MEGABYTES):
        with (folder / f"{number:03}.jsonl").open("wb") as file:
            while file.tell() < FILE_MEGABYTES * 1e6:
                drawn = random.choice(words, (SENTENCES, WORDS_PER_SENTENCE))
                sentences = [" ".join(own) + "." for own in drawn]
                if earlier and random.random() < COPIES:
                    sentences[1:] = [earlier[random.integers(len(earlier))]]
                elif len(earlier) < 10_000:
                    earlier.append(" ".join(sentences))
                row = json.dumps({"text": " ".join(sentences)}, ensure_ascii=False)
                file.write(row.encode() + b"\n")


def measure(megabytes: int) -> pd.DataFrame:
    """Return each rule's jobs, their CPU time and the peak memory of its largest job."""
    shutil.rmtree(folder := FOLDER / "corpus-growth", ignore_errors=True)
    generate(folder / "crawl", megabytes)
    tiny = {"layers": 1, "width": 32, "heads": 2, "block": 128, "epochs": 0.1 / megabytes}
    command = pipeline(
        folder,
        "results/encoders/e/report.json",
        corpora={"c": {"files": "crawl/*.jsonl", "language": "vi", "clean": True}},
        tokenizers={"k": {"corpora": "sample-vietnamese", "entries": 2000}},
        encoders={"e": {"tokenizer": "k", "corpora": "c", **tiny}},
        models={"m": {"encoder": "e"}},
        tables={"x": {"tasks": "sample-aspects", "models": "m", "seq_lens": 64}},
    )
    started, jobs = time.monotonic(), defaultdict[str, dict[int, tuple[float, float]]](dict)
    run = psutil.Popen([*command, "--quiet"], cwd=folder)
    while run.poll() is None:
        with suppress(psutil.Error, OSError, TypeError):
            for job in run.children(recursive=True):
                rule = re.search(r"jobs/(\w+)/", " ".join(job.cmdline()))
                if rule and "python" in job.name():
                    peak = re.findall(
                        r"VmHWM:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text()
                    )
                    jobs[rule[1]][job.pid] = sum(job.cpu_times()[:2]), sum(map(int, peak)) / 1e3
        time.sleep(0.05)
    if run.returncode:
        raise SystemExit(f"The run in {folder} failed.")
    rows = {
        rule: (len(own), sum(x for x, _ in own.values()), max(x for _, x in own.values()))
        for rule, own in jobs.items()
    }
    rows["all, by the clock"] = sum(map(len, jobs.values())), time.monotonic() - started, np.nan
    shutil.rmtree(folder)
    return pd.DataFrame.from_dict(rows, "index", columns=["jobs", "seconds", "peak_mb"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs=2, default=[100, 1000])
    os.environ["ENCODERLAB_LAUNCHER"] = "0"  # Each job is then a process of its own, as on SLURM.
    small, large = parser.parse_args().megabytes
    table = {f"{size} MB": measure(size) for size in (small, large)}
    table["ratio"] = (table[f"{large} MB"] / table[f"{small} MB"]).drop(columns="jobs")
    print(pd.concat(table, axis=1).round(2).to_string())


if __name__ == "__main__":
    main()
