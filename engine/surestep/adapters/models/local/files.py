"""Finds a model's folder, and downloads it the first time."""

import json
import re
from pathlib import Path

from surestep.errors import ModelError

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_NEEDED = re.compile(
    r"(config|generation_config|tokenizer|tokenizer_config|special_tokens_map|chat_template)\.(json|jinja)"
    r"|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
)


def model_folder(source: str) -> Path:
    folder = Path(source).expanduser()
    if not source or not folder.is_dir():
        if not _HUB_ID.fullmatch(source):
            advice = (
                "write local/OWNER/NAME for a model on Hugging Face, or local/PATH for a folder that exists. "
                f"A PATH is relative to {Path.cwd()}"
            )
            raise ModelError(f"local/{source} names no model: {advice}.", "bad_request")
        folder = _from_hub(source)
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
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        # Other programs share the cache, and may have fetched the weights without the chat template.
        cached = hub.try_to_load_from_cache(hub_id, "tokenizer_config.json")
        if isinstance(cached, str) and not _missing_file(Path(cached).parent):
            return Path(cached).parent
        listed = [file.rfilename for file in hub.model_info(hub_id, timeout=30).siblings or ()]
        # The weights come last, so that a folder that has them is whole.
        names = sorted(filter(_NEEDED.fullmatch, listed), key=lambda name: name.endswith(".safetensors"))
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
    if not paths:
        raise ModelError(
            f"local/{hub_id} has no safetensors files: GGUF models run through Ollama.", "bad_request"
        )
    return Path(paths[0]).parent
