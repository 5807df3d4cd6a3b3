"""Choose the decoder for a saved network."""

from encoderlab.models.decoding.answers import AnswerDecoder
from encoderlab.models.decoding.base import Decoder, Weights
from encoderlab.models.decoding.tags import SpanDecoder, TagDecoder
from encoderlab.models.decoding.targets import TargetDecoder
from encoderlab.models.decoding.whole_spans import WholeSpanDecoder
from encoderlab.models.decoding.whole_texts import LabelDecoder, MultilabelDecoder, ScoreDecoder
from encoderlab.models.familiarity import CENTRES
from encoderlab.models.network_config import NetworkConfig

# The names of all weights that a decoder reads start with one of these.
DECODING_WEIGHTS = ("output.crf.", "thresholds", "by_", "lookup.", CENTRES)


def decoder_for(config: NetworkConfig, weights: Weights, marginals: bool = False) -> Decoder:
    """Return the decoder for the output layer that the config and the weights describe."""
    kind: type[Decoder] = TargetDecoder if config.targets else SpanDecoder
    if config.choices:
        kind = MultilabelDecoder if "thresholds" in weights else LabelDecoder
    elif config.scale:
        kind = ScoreDecoder
    elif config.longest_span:
        kind = WholeSpanDecoder
    elif config.answers:
        kind = AnswerDecoder
    elif config.by_character is not None:
        kind = TagDecoder
    return kind(config, weights, marginals)
