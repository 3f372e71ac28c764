"""Text to vectors. This blocks, so it is called in a thread."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from pith.api import PithError
from pith.api.config import Config
from pith.bundled.docs.index import Vector
from pith.bundled.docs.settings import DEFAULT_MODEL

# Both report to their makers unless told otherwise before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from loguru import logger

logger.disable("fastembed")  # these two would write across the terminal interface
warnings.filterwarnings("ignore", module=rf"fastembed|huggingface_hub|{__name__}")


class Embedder:
    def __init__(self, config: Config, name: str) -> None:
        folder = os.path.join(config.agent_dir, os.path.expanduser(name)) if name[:1] in "/~." else None
        if name.lower() not in (known["model"].lower() for known in TextEmbedding.list_supported_models()):
            # In 8 bits the default gives nearly the same vectors, for two thirds of the time.
            file = "onnx/model_quantized.onnx" if name == DEFAULT_MODEL else "onnx/model.onnx"
            # The size is only descriptive: the index takes its own from the first vector.
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 0, file)
        cache = os.path.join(config.data_dir, "docs", "models")
        try:
            self._model = TextEmbedding(
                name, cache, threads=1, specific_model_path=folder, local_files_only=config.offline
            )
        except Exception as error:
            source = "PI_OFFLINE forbids downloading it" if config.offline else "It comes from Hugging Face"
            hint = "" if folder else f" {source}."
            raise PithError(
                f"Cannot load the embedding model {name} (pith.docs.model).{hint} {error}"
            ) from None

    def question(self, text: str) -> Vector:
        (vector,) = self._model.query_embed(text.encode(errors="replace").decode())  # no lone surrogates
        return vector

    def passages(self, texts: Sequence[str]) -> list[Vector]:
        """One text to a thread costs half the CPU time of padded batches on the runtime's own threads."""
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return [vector for (vector,) in threads.map(lambda text: list(self._model.embed(text)), texts)]
