"""Finding a network's files, on the Hugging Face Hub or in a folder, and reading them as data."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from texseg._extras import import_extra

DEFAULT_NAME = "facebook/dinov2-small"
_DEFAULT_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_CONFIG, _TENSORS = "config.json", "model.safetensors"
_CLASSES = {"dinov2": "Dinov2Model", "dinov2_with_registers": "Dinov2WithRegistersModel"}
# Only these settings are read, since others can name code to fetch or files to unpickle.
_SETTINGS = (
    "hidden_act",
    "hidden_size",
    "image_size",
    "layer_norm_eps",
    "mlp_ratio",
    "num_attention_heads",
    "num_hidden_layers",
    "num_register_tokens",
    "patch_size",
    "qkv_bias",
    "use_mask_token",
    "use_swiglu_ffn",
)


class Weights(NamedTuple):
    """Which network a model needs."""

    name: str  # On the hub, or a folder's absolute path.
    revision: str | None  # The hub's commit, or None for a folder.
    sha256: str  # Of the tensors' file.


def find(name: str | os.PathLike[str]) -> Weights:
    """Identify the weights of a hub name or a folder, and download them if need be."""
    text = os.fspath(name)
    if not isinstance(name, str) or os.path.isdir(text) or os.path.isabs(text):
        text, revision = os.path.abspath(text), None
    else:
        revision = _DEFAULT_REVISION if text == DEFAULT_NAME else "main"
    folder = _folder(text, revision)
    return Weights(text, revision and folder.name, _digest(folder))


def load(weights: Weights) -> Any:
    """Return the network, if its files are still those that were identified."""
    transformers = import_extra("transformers")
    tensors = import_extra("safetensors.torch")
    folder = _folder(weights.name, weights.revision)
    if _digest(folder) != weights.sha256:
        raise ValueError(
            f"the weights in {folder} are not those that the model was fitted with; "
            "put those back, or fit the model again"
        )
    hook = transformers.logging.set_tqdm_hook(_without_bar)
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        if config.get("model_type") not in _CLASSES:
            raise ValueError(f"its model_type is {config.get('model_type')!r}")
        kind = getattr(transformers, _CLASSES[config["model_type"]])
        network, report = kind.from_pretrained(
            None,
            config=kind.config_class(**{key: config[key] for key in _SETTINGS if key in config}),
            state_dict=tensors.load_file(folder / _TENSORS),
            output_loading_info=True,
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"it lacks {len(missing)} tensors, such as {min(missing)}")
    except MemoryError:
        raise
    except Exception as error:  # Each library has its own kinds.
        raise ValueError(f"{weights.name} is no DINOv2 in transformers' format: {error}") from error
    finally:
        transformers.logging.set_tqdm_hook(hook)
    return network.float().eval()


def _without_bar(factory: Any, args: Any, options: dict[str, Any]) -> Any:
    return factory(*args, **options | {"disable": True})


def _folder(name: str, revision: str | None) -> Path:
    if revision is None:
        for file in (_CONFIG, _TENSORS):
            if not Path(name, file).is_file():
                raise FileNotFoundError(
                    f"the folder {name} has no {file}; a network needs {_CONFIG} and {_TENSORS}. "
                    "If it has moved, give extra_features=Dino(FOLDER)"
                )
        return Path(name)
    hub = import_extra("huggingface_hub")
    try:
        folder = Path(hub.hf_hub_download(name, _CONFIG, revision=revision)).parent
        hub.hf_hub_download(name, _TENSORS, revision=folder.name)
    except MemoryError:
        raise
    except Exception as error:  # Those of the hub, of its HTTP client and of the disk.
        cause = str(error).strip().partition("\n")[0]
        raise OSError(
            f"{name!r} is no folder, and could not be downloaded ({cause}). Check the name and the "
            f"connection, or put its {_CONFIG} and {_TENSORS} in a folder "
            "and give extra_features=Dino(FOLDER)"
        ) from error
    return folder


def _digest(folder: Path) -> str:
    with (folder / _TENSORS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
