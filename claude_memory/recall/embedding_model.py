"""A local ONNX sentence model, downloaded by name once."""

import os
import sys
import threading
import time
from functools import cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from claude_memory.core import files

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 256
_RETRY_SECONDS = 3600


class Encoder:
    def __init__(self, folder: str) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            os.path.join(folder, _FILES[0]), options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(os.path.join(folder, _FILES[1])).compile()

    def encode(self, text: str) -> NDArray[np.float32]:
        """One text's vector. Never batched: the model quantises by batch, so neighbours would change a vector."""
        encoded = self._tokenizer.encode(
            text.encode(errors="replace").decode(), padding=None, truncation=Truncation(_MAX_TOKENS)
        )
        ids = np.array([encoded.ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: NDArray[np.float32] = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


_load = cache(Encoder)
_loading = threading.Lock()


def load(cache_folder: str) -> Encoder | None:
    """The model, or None if it can't be had. Search then goes by words, and the download is tried again later."""
    with _loading:  # A server's requests may all want it at once.
        return _find(cache_folder)


def _find(cache_folder: str) -> Encoder | None:
    note = os.path.join(cache_folder, "model-folder")
    folder = os.environ.get("CLAUDE_MEMORY_MODEL") or os.fsdecode(files.read(note) or b"")
    if folder and all(os.path.exists(os.path.join(folder, name)) for name in _FILES):
        return _load(folder)
    if not folder and os.path.exists(note) and abs(time.time() - os.path.getmtime(note)) < _RETRY_SECONDS:
        return None
    try:
        if os.environ.get("CLAUDE_MEMORY_MODEL"):
            raise FileNotFoundError(f"CLAUDE_MEMORY_MODEL must be a folder with {' and '.join(_FILES)}")
        folder = _download()
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        print(
            f"Searching by words only: the model {MODEL} is not available ({str(error).partition(chr(10))[0][:200]}).",
            file=sys.stderr,
        )
        folder = ""
    if os.access(cache_folder, os.W_OK):
        files.keep(note, os.fsencode(folder))
    return _load(folder) if folder else None


def _download() -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(MODEL, name) for name in _FILES]
    if not all(isinstance(path, str) for path in paths):
        print(f"Downloading {MODEL} (23 MB), once.", file=sys.stderr)
        paths = [hf_hub_download(MODEL, name) for name in _FILES]
    return os.path.dirname(str(paths[1]))
