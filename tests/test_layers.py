from itertools import pairwise, product

import pytest
import torch
from torch import nn

from encoderlab.models import batching
from encoderlab.models.contexts import BiLSTM
from encoderlab.models.outputs import Chain, Linear
from encoderlab.text.tags import TagSet

TAGS = TagSet(["A", "B"])
LENGTHS = [4, 1, 3]
MASK = torch.arange(4) < torch.tensor(LENGTHS)[:, None]


def random_layer(kind, seed):
    torch.manual_seed(seed)
    layer = kind(6, TAGS)
    for parameter in layer.parameters():
        nn.init.normal_(parameter)
    return layer, 2 * torch.randn(3, 4, len(TAGS))


@torch.no_grad()
def all_paths(layer, scores):
    """The score of every tag sequence, by its definition."""
    paths = {}
    for path in product(range(len(TAGS)), repeat=len(scores)):
        total = sum(scores[at, tag] for at, tag in enumerate(path))
        if isinstance(layer, Chain):
            total += layer.crf.start_transitions[path[0]] + layer.crf.end_transitions[path[-1]]
            total += sum(layer.crf.transitions[a, b] for a, b in pairwise(path))
        paths[path] = float(total)
    return paths


def is_iob2(path):
    names = ["O", *(TAGS.names[tag] for tag in path)]
    return all(b[0] != "I" or a[2:] == b[2:] for a, b in pairwise(names))


@pytest.mark.parametrize("kind", [Chain, Linear])
@pytest.mark.parametrize("seed", range(3))
def test_the_loss_agrees_with_brute_force(kind, seed):
    layer, scores = random_layer(kind, seed)
    gold, expected = torch.randint(len(TAGS), (3, 4)), 0.0
    for row, length in enumerate(LENGTHS):
        paths = all_paths(layer, scores[row, :length])
        partition = torch.tensor(list(paths.values())).logsumexp(0).item()
        expected += partition - paths[tuple(gold[row, :length].tolist())]
    assert layer.loss(scores, gold, MASK).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", [Chain, Linear])
def test_decoding_finds_the_best_valid_path(kind):
    constrained = 0
    for seed in range(5):
        layer, scores = random_layer(kind, seed)
        for row, decoded in enumerate(layer.decode(scores, MASK)):
            paths = all_paths(layer, scores[row, : LENGTHS[row]])
            assert tuple(decoded) == max(filter(is_iob2, paths), key=paths.get)
            constrained += not is_iob2(max(paths, key=paths.get))
    assert constrained > 3


def test_the_crf_gets_fp32_under_bf16():
    with torch.autocast("cpu", torch.bfloat16):
        assert Chain(6, TAGS)(torch.randn(1, 2, 6).bfloat16()).dtype == torch.float32


def test_the_bilstm_adds_its_directions_and_never_reads_padding():
    torch.manual_seed(0)
    ours, reference = BiLSTM(6, 5, 0.0), nn.LSTM(6, 5, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in ours.back.state_dict().items()}
    reference.load_state_dict(ours.ahead.state_dict() | backward)
    vectors = torch.randn(3, 4, 6)
    states = ours(vectors, MASK)
    for row, length in enumerate(LENGTHS):
        both = reference(vectors[row, :length])[0]
        torch.testing.assert_close(states[row, :length], both[:, :5] + both[:, 5:])


def test_batches_hold_every_window_once_with_little_padding():
    lengths = torch.randint(5, 100, (2000,), generator=torch.manual_seed(0)).tolist()
    batches = batching.shuffled(lengths, 32, seed=0, epoch=0)
    assert sorted(index for batch in batches for index in batch) == list(range(2000))
    padded = sum(len(batch) * max(lengths[index] for index in batch) for batch in batches)
    assert padded < 1.1 * sum(lengths)
    assert batches == batching.shuffled(lengths, 32, seed=0, epoch=0)
    assert batches != batching.shuffled(lengths, 32, seed=0, epoch=1)
