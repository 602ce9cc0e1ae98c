"""Loads the local ONNX model that turns a sentence into a vector, and downloads it on first use."""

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
_WEIGHTS_FILE = "onnx/model_quantized.onnx"
_TOKENIZER_FILE = "tokenizer.json"
_MODEL_FILES = (_WEIGHTS_FILE, _TOKENIZER_FILE)
_MAX_TOKENS = 256
_RETRY_SECONDS = 3600


class Encoder:
    """The sentence embedding model and its tokenizer, loaded from a folder."""

    def __init__(self, folder: str) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # errors only
        self._session = onnxruntime.InferenceSession(
            os.path.join(folder, _WEIGHTS_FILE), options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(os.path.join(folder, _TOKENIZER_FILE)).compile()

    def encode(self, text: str) -> NDArray[np.float32]:
        """Return the embedding of one text, as a unit vector.

        Texts are never batched: the model quantises each batch as a whole, so one text would change another's vector.
        """
        valid_text = text.encode(errors="replace").decode()
        encoded = self._tokenizer.encode(valid_text, padding=None, truncation=Truncation(_MAX_TOKENS))
        ids = np.array([encoded.ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}

        token_vectors = self._session.run(None, inputs)[0][0]
        mean: NDArray[np.float32] = token_vectors.mean(axis=0)
        return mean / np.linalg.norm(mean)


_cached_encoder = cache(Encoder)
_loading_lock = threading.Lock()


def load_encoder(cache_folder: str) -> Encoder | None:
    """Return the embedding model, downloading it if need be. Return None if it is unavailable, to search by words."""
    with _loading_lock:  # A server's requests may all want the model at once.
        model_folder = _find_or_download_model(cache_folder)
        if not model_folder:
            return None
        return _cached_encoder(model_folder)


def _find_or_download_model(cache_folder: str) -> str:
    """Return the folder with the model's files, or "" if there is none. A failed download is retried after an hour."""
    # This file holds the model's folder, or is empty if the last attempt to get the model failed.
    pointer_file = os.path.join(cache_folder, "model-folder")
    configured_folder = os.environ.get("CLAUDE_MEMORY_MODEL")
    folder = configured_folder or os.fsdecode(files.read(pointer_file) or b"")
    if folder and all(os.path.exists(os.path.join(folder, name)) for name in _MODEL_FILES):
        return folder
    if not folder and _was_written_recently(pointer_file):
        return ""

    try:
        if configured_folder:
            raise FileNotFoundError(f"CLAUDE_MEMORY_MODEL must be a folder with {' and '.join(_MODEL_FILES)}")
        folder = _download_model()
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        reason = str(error).partition("\n")[0][:200]
        print(f"Searching by words only: the model {MODEL} is not available ({reason}).", file=sys.stderr)
        folder = ""

    if os.access(cache_folder, os.W_OK):
        files.write_best_effort(pointer_file, os.fsencode(folder))
    return folder


def _was_written_recently(path: str) -> bool:
    """True if a file exists and was modified within the time that a failed download waits before a retry."""
    return os.path.exists(path) and abs(time.time() - os.path.getmtime(path)) < _RETRY_SECONDS


def _download_model() -> str:
    """Download the model's files from Hugging Face, unless its cache has them, and return their folder."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = {name: try_to_load_from_cache(MODEL, name) for name in _MODEL_FILES}
    if not all(isinstance(path, str) for path in paths.values()):
        print(f"Downloading {MODEL} (23 MB), once.", file=sys.stderr)
        paths = {name: hf_hub_download(MODEL, name) for name in _MODEL_FILES}
    return os.path.dirname(str(paths[_TOKENIZER_FILE]))
