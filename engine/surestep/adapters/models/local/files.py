"""Finds a model's folder, and downloads it the first time."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from surestep.errors import ModelError

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_NEEDED = re.compile(
    r"(config|generation_config|tokenizer|tokenizer_config|special_tokens_map|chat_template)\.(json|jinja)"
    r"|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
)


_ENCODER_FILES = re.compile(
    r"(modules|sentence_bert_config|tokenizer|tokenizer_config|1_Pooling/config)\.json"
    r"|(onnx/)?model\.onnx([._]data)?"
)
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_EXPORTS = {"sentence-transformers": "Xenova"}
"""By publisher: where Hugging Face keeps the ONNX exports of its models, for one that has none beside it."""


def encoder_files(source: str) -> tuple[Path, Path]:
    """An embedding model's folder, and its ONNX file."""
    if folder := _own_folder(source):
        graph = _graph_in(folder)
    else:
        owner, _, name = source.partition("/")
        export = f"{_EXPORTS[owner]}/{name}" if owner in _EXPORTS else None
        folder = _cached(source, "tokenizer.json")
        graph = folder and (_graph_in(folder) or _graph_in(export and _cached(export, _GRAPHS[0])))
        # Other programs share the cache, and may have fetched only some of the files.
        if not (folder and graph and (not export or (folder / "1_Pooling/config.json").is_file())):
            folder = _download(source, _ENCODER_FILES)
            graph = _graph_in(folder)
        if folder and export and not graph:
            graph = _graph_in(_download(export, re.compile(re.escape(_GRAPHS[0]))))
    if not (folder and graph and (folder / "tokenizer.json").is_file()):
        raise ModelError(
            f"local/{source} has no {'tokenizer.json' if graph else _GRAPHS[0]}: a local embedding model is "
            "in ONNX format, like local/sentence-transformers/all-MiniLM-L6-v2.",
            "bad_request",
        )
    return folder, graph


def _graph_in(folder: Path | str | None) -> Path | None:
    return next((Path(folder, name) for name in _GRAPHS if folder and Path(folder, name).is_file()), None)


def _own_folder(source: str) -> Path | None:
    """None for a model on Hugging Face."""
    folder = Path(source).expanduser()
    if not source or not folder.is_dir():
        if not _HUB_ID.fullmatch(source):
            advice = (
                "write local/OWNER/NAME for a model on Hugging Face, or local/PATH for a folder that exists. "
                f"A PATH is relative to {Path.cwd()}"
            )
            raise ModelError(f"local/{source} names no model: {advice}.", "bad_request")
        return None
    return folder


def model_folder(source: str) -> Path:
    folder = _own_folder(source) or _from_hub(source)
    if missing := _missing_file(folder):
        raise ModelError(
            f"local/{source} has no {missing}: a local model is a chat model in safetensors format.",
            "bad_request",
        )
    return folder.absolute()


def _missing_file(folder: Path) -> str | None:
    weights = ["model.safetensors"]
    if (index := folder / "model.safetensors.index.json").is_file():
        try:
            weights = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        except (ValueError, LookupError, TypeError, AttributeError):
            return f"readable {index.name}"
    return next(
        (name for name in ("config.json", "tokenizer.json", *weights) if not (folder / name).is_file()), None
    )


def _from_hub(hub_id: str) -> Path:
    # Other programs share the cache, and may have fetched the weights without the chat template.
    cached = _cached(hub_id, "tokenizer_config.json")
    if folder := cached if cached and not _missing_file(cached) else _download(hub_id, _NEEDED):
        return folder
    raise ModelError(
        f"local/{hub_id} has no safetensors files: GGUF models run through Ollama.", "bad_request"
    )


def _cached(hub_id: str, name: str) -> Path | None:
    """The folder of a model, if this file of it has been downloaded."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    with suppress(errors.HFValidationError, OSError):
        if isinstance(path := hub.try_to_load_from_cache(hub_id, name), str):
            return Path(path.removesuffix(os.path.normpath(name)))
    return None


def _download(hub_id: str, wanted: re.Pattern[str]) -> Path | None:
    """None if it has no such file."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        listed = [file.rfilename for file in hub.model_info(hub_id, timeout=30).siblings or ()]
        # The weights come last, so that a folder that has them is whole.
        names = sorted(
            filter(wanted.fullmatch, listed), key=lambda name: name.endswith((".safetensors", ".onnx"))
        )
        paths = [hub.hf_hub_download(hub_id, name) for name in names]
    except errors.GatedRepoError:
        advice = "accept its terms on Hugging Face, and set HF_TOKEN"
        raise ModelError(f"local/{hub_id} is gated: {advice}.", "auth") from None
    except Exception as error:  # The hub's errors share no base: some are those of its HTTP library.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            advice = "check its name, or set HF_TOKEN if it is private"
            raise ModelError(
                f"local/{hub_id} is no folder in {Path.cwd()} and no model on Hugging Face: {advice}.",
                "bad_request",
            ) from None
        advice = getattr(error, "strerror", None) or "check the network"
        raise ModelError(f"local/{hub_id} is not cached, and could not be downloaded: {advice}.") from None
    return Path(paths[0].removesuffix(os.path.normpath(names[0]))) if paths else None
