"""Clean a corpus with datatrove: `cleaning.py best|defaults`.

It works in a folder with crawl/*.jsonl.gz, and prints the share that it keeps as the last line.
"""

import gzip
import json
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter, LambdaFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.word_tokenizers import WhitespaceTokenizer


class AtSpaces(WhitespaceTokenizer):
    """No tokenizer is faster than this one. datatrove's own all go through spaCy."""

    def word_tokenize(self, text: str) -> list[str]:
        return text.split()


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def is_vietnamese(document: Document) -> bool:
    """Judge as much text as we do, by the same model. datatrove's own model is a download."""
    return bool(identifier().classify(document.text[:300])[0] == "vi")


def rows(folder: str) -> int:
    return sum(len(gzip.decompress(x.read_bytes()).splitlines()) for x in Path(folder).iterdir())


def main(settings: str) -> None:
    words = AtSpaces() if settings == "best" else "vie"
    # At its best it looks for repeated runs of five words alone, as we do.
    repeats = {"top_n_grams": (), "dup_n_grams": ((5, 0.5),)} if settings == "best" else {}
    config, files = minhash.MinhashConfig(), len(os.listdir("crawl"))
    screening = [
        JsonlReader("crawl"),
        GopherQualityFilter(10, min_stop_words=0, max_non_alpha_words_ratio=0.5, language=words),
        GopherRepetitionFilter(language=words, **repeats),
        LambdaFilter(is_vietnamese),
        JsonlWriter("screened", compression=None),
        minhash.MinhashDedupSignature("signatures", config, words),
    ]
    writing = [JsonlReader("screened"), minhash.MinhashDedupFilter("remove"), JsonlWriter("kept")]
    for steps, tasks in [
        (screening, files),
        ([minhash.MinhashDedupBuckets("signatures", "pairs", config=config)], config.num_buckets),
        ([minhash.MinhashDedupCluster("pairs", "remove", config)], 1),
        (writing, files),
    ]:
        workers = min(tasks, len(os.sched_getaffinity(0)))
        LocalPipelineExecutor(steps, tasks, workers, start_method="fork").run()
    print(json.dumps({"score": 100 * rows("kept") / rows("crawl")}))


if __name__ == "__main__":
    main(sys.argv[1])
