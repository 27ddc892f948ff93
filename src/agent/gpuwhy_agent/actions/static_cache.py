"""Gives Transformers' generate() a cache of fixed size. On a GPU, it then replays each token as a CUDA graph."""

from __future__ import annotations

from typing import Any

from gpuwhy_agent.actions import Action
from gpuwhy_agent.actions.kv_cache import KvCache, setting


class StaticCache(Action):
    reason = KvCache.reason
    compiles = True

    def on_generate(self, model: Any, keywords: dict[str, Any]) -> None:
        if setting(model, keywords, "use_cache") is False:
            return self.skip("the cache is off; kv_cache turns it on")
        if keywords.get("past_key_values") is not None:
            return self.skip("the program passes a cache of its own")
        if (kind := setting(model, keywords, "cache_implementation")) not in (None, "dynamic"):
            return self.skip(f"the cache is already {kind}")
        keywords["cache_implementation"] = "static"
        return self.changed_call("generate", "cache_implementation", "static")
