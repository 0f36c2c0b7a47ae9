"""Finds what defines a tokenizer: its files on the hub, or the state of a live object."""

from __future__ import annotations

import errno
import json
import os
import re
from typing import Any

from ._native import StrPath
from ._progress import download_bar

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_CONFIGS = ["tokenizer_config.json", "config.json", "special_tokens_map.json"]
_ROLES = ["pad_token", "unk_token", "mask_token", "eos_token", "sep_token"]


def local_path(source: StrPath, revision: str | None) -> StrPath:
    """The path itself, unless it does not exist and could name a model on the hub."""
    if (
        not isinstance(source, str)
        or os.path.exists(source)
        or source.endswith((".json", ".model", ".txt"))
        or not _HUB_NAME.fullmatch(source)
    ):
        return source

    from huggingface_hub import snapshot_download

    try:
        for names in (["tokenizer.json"], ["*.model", "vocab.txt", "added_tokens.json"]):
            folder = snapshot_download(
                source,
                revision=revision,
                allow_patterns=names + _CONFIGS,
                tqdm_class=download_bar(),
            )
            if os.path.exists(os.path.join(folder, "tokenizer.json")):
                break
    except (OSError, ValueError) as error:
        cause = f"No such file or folder, and the hub did not give it ({type(error).__name__})"
        raise FileNotFoundError(errno.ENOENT, cause, source) from error
    return folder


def live_state(tokenizer: Any) -> dict[str, bytes]:
    """The defining file and the configuration of another library's tokenizer."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "serialized_model_proto"):
        return {"data": backend.serialized_model_proto()}
    if not hasattr(backend, "to_str"):
        raise TypeError(
            f"cannot load a tokenizer from a {type(tokenizer).__name__}; pass a path, a hub name, "
            "or an object of transformers (with a backend_tokenizer), tokenizers or sentencepiece"
        )
    configuration: dict[str, Any] = {}
    if backend is not tokenizer:
        roles = tokenizer.special_tokens_map
        configuration = {role: str(roles[role]) for role in _ROLES if roles.get(role)}
        configuration["model_max_length"] = tokenizer.model_max_length
        configuration["tokenizer_class"] = type(tokenizer).__name__
    return {"data": backend.to_str().encode(), "configuration": json.dumps(configuration).encode()}
