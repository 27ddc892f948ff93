"""Has Transformers' generate() keep a KV cache."""

from __future__ import annotations

from typing import Any

from gpuwhy_agent.actions import Action


def setting(model: Any, keywords: dict[str, Any], name: str) -> Any:
    """As generate() reads it: from its keywords, then the configuration that it is given, then the model's."""
    configs = (keywords.get("generation_config"), model.generation_config)
    values = [keywords.get(name), *(getattr(config, name, None) for config in configs)]
    return next((value for value in values if value is not None), None)


class KvCache(Action):
    reason = "Transformers' generate() was not called"

    def on_generate(self, model: Any, keywords: dict[str, Any]) -> None:
        if setting(model, keywords, "use_cache") is not False:
            return self.skip("the cache is already on")
        keywords["use_cache"] = True
        return self.changed_call("generate", "use_cache", True)
