"""Compiles each model, and replays its passes as CUDA graphs."""

from __future__ import annotations

import importlib

from gpuwhy_agent import edits, sites
from gpuwhy_agent.actions.compile import Compile
from gpuwhy_agent.program import Model


class CudaGraphs(Compile):
    mode = "reduce-overhead"

    def on_model(self, model: Model) -> None:
        if model.device.type != "cuda":
            return self.skip("the model is not on a GPU")
        if not model.compiled:
            return super().on_model(model)
        # Nothing is compiled before the first call, so this still reaches the program's own torch.compile.
        importlib.import_module("torch._inductor.config").triton.cudagraphs = True
        return self.changed(edits.with_keyword(sites.here(), "torch.compile", "mode", self.mode))
