"""Train word vectors with gensim, from a corpus that never sits in memory."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import LineSentence

from encoderlab import files
from encoderlab.config.schema import Vectors
from encoderlab.errors import InputError
from encoderlab.progress import Progress, say
from encoderlab.text.units import word_splitter

PASSAGES_BETWEEN_LINES = 200_000


class _Epochs(CallbackAny2Vec):  # type: ignore[misc]
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._progress.advance(1)


def train_vectors(
    name: str, passages: Iterable[str], language: str, settings: Vectors, path: Path
) -> None:
    """Train word2vec on these passages, and save the vectors at `path` in its binary format."""
    segment = word_splitter(language)
    # More workers would share the weights in an order that differs from run to run.
    model = Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        min_count=settings.min_count,
        sg=int(settings.skip_gram),
        workers=1,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    # Segmenting is the slow part, so it is done once and every epoch reads the result.
    with TemporaryFile(dir=path.parent) as segmented:
        for count, passage in enumerate(passages, 1):
            segmented.write(" ".join(unit.text for unit in segment(passage)).encode() + b"\n")
            if count % PASSAGES_BETWEEN_LINES == 0:
                say(f"{name}: {count:,} passages cut into words")
        sentences = LineSentence(segmented)
        model.build_vocab(sentences)
        if not len(model.wv):
            raise InputError(
                f"vectors.{name}: no word occurs {settings.min_count} times. "
                "Lower 'min_count', or add corpora."
            )
        model.train(
            sentences,
            total_examples=model.corpus_count,
            epochs=settings.epochs,
            callbacks=[_Epochs(Progress(name, settings.epochs))],
        )
    with files.replacing(path) as scratch:
        model.wv.save_word2vec_format(str(scratch), binary=True)
    say(f"{name}: {len(model.wv):,} vectors from {model.corpus_total_words:,} words")
