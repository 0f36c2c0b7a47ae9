"""Finds what defines a tokenizer: its files on the hub, or the state of a live object."""

from __future__ import annotations

import codecs
import contextlib
import errno
import json
import os
import re
from typing import Any

from ._native import StrPath
from ._progress import download_bar

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_CONFIGS = [
    *("tokenizer_config.json", "config.json", "special_tokens_map.json", "added_tokens.json"),
    *("chat_template.jinja", "additional_chat_templates/*.jinja"),
]
_DEFINING = ["tokenizer.json"], ["*.model", "vocab.txt", "vocab.json", "merges.txt", "terms.json"]
_SETTINGS = [
    *("model_max_length", "model_input_names", "padding_side", "truncation_side"),
    *("split_special_tokens", "clean_up_tokenization_spaces"),
]


def local_path(
    source: StrPath, subfolder: str | None, revision: str | None, token: str | bool | None
) -> StrPath:
    """The path itself, unless it does not exist and could name a model on the hub."""
    if (
        not isinstance(source, str)
        or os.path.exists(source)
        or source.endswith((".json", ".model", ".txt"))
        or not _HUB_NAME.fullmatch(source)
    ):
        return os.path.join(source, subfolder) if subfolder else source

    from huggingface_hub import snapshot_download

    prefix = f"{subfolder.strip('/')}/" if subfolder else ""
    try:
        for names in _DEFINING:
            root = snapshot_download(
                source,
                revision=revision,
                token=token,
                allow_patterns=[prefix + name for name in names + _CONFIGS],
                tqdm_class=download_bar(),
            )
            folder = os.path.join(root, prefix)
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
    state = {"data": backend.to_str().encode()}
    if backend is not tokenizer:
        state["configuration"] = json.dumps(_configuration(tokenizer)).encode()
        state["model"] = _model_configuration(tokenizer.name_or_path)
    return state


def _configuration(tokenizer: Any) -> dict[str, Any]:
    """What a tokenizer of transformers would save, beside its backend."""
    keys = {name: getattr(tokenizer, name) for name in _SETTINGS if hasattr(tokenizer, name)}
    keys |= {"tokenizer_class": type(tokenizer).__name__, **tokenizer.special_tokens_map}
    if extras := getattr(tokenizer, "extra_special_tokens", None):
        keys["extra_special_tokens"] = extras if isinstance(extras, dict) else [*map(str, extras)]
    if template := tokenizer.chat_template:
        if isinstance(template, dict):
            template = [{"name": name, "template": text} for name, text in template.items()]
        keys["chat_template"] = template
    return keys


def _model_configuration(name: str) -> bytes:
    """The config.json beside the files that a live tokenizer came from, if it is still at hand."""
    path: object = os.path.join(name, "config.json")
    if not os.path.isdir(name) and _HUB_NAME.fullmatch(name):
        from huggingface_hub import try_to_load_from_cache

        with contextlib.suppress(ValueError):  # it only looks like a model's name
            path = try_to_load_from_cache(name, "config.json")
    if not name or not isinstance(path, str) or not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read().removeprefix(codecs.BOM_UTF8)
