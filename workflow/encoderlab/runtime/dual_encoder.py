"""An exported model for retrieval is one graph, which gives the vector of a query or a document."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from encoderlab.encoders.windowing import windows_of
from encoderlab.models.network_config import NetworkConfig
from encoderlab.retrieval.vector_index import DenseRetriever, Encoded
from encoderlab.runtime.network import OnnxNetwork
from encoderlab.text.examples import Input

_SHORTEST = 1e-12  # A vector is divided by at least this length, as in torch.


class OnnxDualEncoder(DenseRetriever):
    def __init__(self, description: NetworkConfig, folder: Path, device: str | None = None) -> None:
        self.description, own, layout = description, description.conventions, description.onnx
        assert layout
        for_documents = {
            "conventions": own.model_copy(update={"prompt": own.document_prompt}),
            "onnx": layout.model_copy(update={"framing": layout.document_framing}),
        }
        self._for_queries = OnnxNetwork(description, folder, device)
        self._for_documents = OnnxNetwork(description.model_copy(update=for_documents), folder)
        self._for_documents.share_encoder_of(self._for_queries)

    def encode(self, texts: Sequence[str], are_documents: bool) -> Encoded:
        network = self._for_documents if are_documents else self._for_queries
        network.give_features(windowed := network.tokenize([Input(text=text) for text in texts]))
        vectors = np.concatenate([np.asarray(window.features) for window in windows_of(windowed)])
        if (sentence := self.description.conventions.sentence) and sentence.normalised:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=_SHORTEST)
        return Encoded(vectors, [text.truncated for text in windowed])

    def save(self, folder: Path) -> None:
        self._for_queries.save(folder)
