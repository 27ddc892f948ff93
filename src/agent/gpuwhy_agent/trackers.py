"""Keeps a trial from appearing in experiment trackers, and from changing anything on the Hugging Face Hub."""

from __future__ import annotations

import os

from gpuwhy_agent.patching import around, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOCAL_MLFLOW = "file:mlruns"
VARIABLES = {
    "WANDB_MODE": "disabled",
    "MLFLOW_TRACKING_URI": LOCAL_MLFLOW,
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "COMET_START_ONLINE": "0",
    "COMET_AUTO_LOG_DISABLE": "1",
    "NEPTUNE_MODE": "debug",
    "CLEARML_OFFLINE_MODE": "1",
    "SWANLAB_MODE": "disabled",
}
HUB_CHANGES = (
    "create_",
    "delete_",
    "update_",
    "upload_",
    "preupload_",
    "move_",
    "merge_",
    "super_squash",
    "permanently",
)


def switch_off() -> None:
    os.environ.update(VARIABLES)
    # An argument in the program outranks a variable.
    when_imported("wandb", _wandb)
    when_imported("mlflow", _mlflow)
    when_imported("comet_ml", lambda comet: _force(comet.Experiment, "__init__", disabled=True))
    when_imported("huggingface_hub.hf_api", _hub)


def _force(owner: Any, name: str, **forced: object) -> None:
    around(owner, name, lambda original, *args, **keywords: original(*args, **{**keywords, **forced}))


def _wandb(wandb: Any) -> None:
    _force(wandb, "init", mode="disabled")
    wandb.login = lambda *args, **keywords: True


def _mlflow(mlflow: Any) -> None:
    around(mlflow, "set_tracking_uri", lambda original, uri: original(LOCAL_MLFLOW))
    around(mlflow.MlflowClient, "__init__", lambda original, client, *args, **keywords: original(client, LOCAL_MLFLOW))


def _hub(module: Any) -> None:
    from unittest.mock import MagicMock

    def pretend(api: object, *args: Any, **keywords: Any) -> Any:
        """Callers ask the result for its repository's name, or wait for it."""
        result = MagicMock()
        result.repo_id = keywords.get("repo_id", args[0] if args else None)
        return result

    for name in [name for name in vars(module.HfApi) if name.startswith(HUB_CHANGES)]:
        setattr(module.HfApi, name, pretend)
        if name in vars(module):
            setattr(module, name, getattr(module.api, name))
