"""One run under `gpuwhy try`: notes the numbers of the first steps, times the later ones, and reports both."""

from __future__ import annotations

import atexit
import os
import resource
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

from gpuwhy_agent import edits, seeds
from gpuwhy_agent.actions import Action
from gpuwhy_agent.computed import Computed
from gpuwhy_agent.link import Link
from gpuwhy_agent.patching import around, when_imported
from gpuwhy_agent.program import Listener, Model, Program, optimizers
from gpuwhy_agent.sites import Site
from gpuwhy_agent.steps import WARM_UP, Clock, Kind, Steps


def _capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def _placement() -> dict[str, Any]:
    environment, group = os.environ, torch.distributed
    joined = group.is_available() and group.is_initialized()
    size = str(group.get_world_size() if joined else 1)
    here = environment.get("LOCAL_WORLD_SIZE", environment.get("OMPI_COMM_WORLD_LOCAL_SIZE", size))
    return {"rank": group.get_rank() if joined else 0, "spans_nodes": joined and here != size}


class Trial(Program, Listener):
    def __init__(self, settings: dict[str, Any], actions: list[Action]) -> None:
        super().__init__([*actions, self])
        self._actions = actions
        self._link = Link(settings["socket"])
        self._other_seeds = settings["other_seeds"]
        self._calls_are_steps = settings["calls_are_steps"]
        self._least_kind = Kind.call  # a program that has an optimizer is timed by it, even if it evaluates first
        self._passed_over = 0
        self._computed = Computed()
        self._models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._workers = self._prefetched = 0
        self._steps: Steps | None = None
        self._reported: Steps | None = None
        self._granted: int | None = WARM_UP  # none once the timing is over
        self._began: int | None = None
        self._warm_up_ns: int | None = None
        self._edits_reported = 0
        self._in_backward = False
        self._captured_a_step = False
        self._graphs_of_steps: set[int] = set()

    def start(self) -> None:
        self._link.send({})
        self.watch()
        hooks = torch.nn.modules.module
        hooks.register_module_module_registration_hook(self._registered)
        hooks.register_module_parameter_registration_hook(self._registered)
        around(torch.autograd, "backward", self._backward)
        around(torch.cuda.CUDAGraph, "capture_end", self._end_capture)
        around(sys, "excepthook", self._crashed)
        when_imported("gpuwhy", lambda gpuwhy: around(gpuwhy, "step", self._marked))
        if self._other_seeds:
            around(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._next_batch)
        atexit.register(self._end)

    @property
    def _count(self) -> int:
        return self._steps.count if self._steps is not None and self._steps.kind >= self._least_kind else 0

    def _parameters(self) -> list[Any]:
        """Optimizers know those of a model that is only called in compiled code."""
        owned = [model.parameters() for model in self._models.values()]
        owned = owned or [group["params"] for each in self._optimizers.values() for group in each.param_groups]
        return list({id(each): each for parameters in owned for each in parameters}.values())

    def _gpu(self) -> Any:
        if not torch.cuda.is_initialized():
            return None
        return next((each.device for each in self._parameters() if each.is_cuda), torch.cuda.current_device())

    def _noting(self) -> bool:
        return self._count < WARM_UP and not _capturing()

    # What the program does

    def _registered(self, module: Any, *_: object) -> None:
        if not torch.compiler.is_compiling() and not self.busy:
            self.note_building(module)

    def _change_seeds(self) -> None:
        """As late as the first batch or call, so that the weights stay the same."""
        if self._other_seeds:
            self._other_seeds = False
            seeds.change()

    def _next_batch(self, original: Callable[[Any], Any], batches: Any) -> Any:
        self._change_seeds()
        return original(batches)

    def on_model(self, model: Model) -> None:
        self._change_seeds()
        if self._began is None:
            self._began = time.monotonic_ns()
        self._models[id(model.module)] = model.module
        if self._least_kind == Kind.call and not self.generating:
            self._count_calls(model.called)
        self._passed_over += 1

    def _count_calls(self, module: Any) -> None:
        """This attribute lies outside of what is compiled, and is neither copied nor saved with the module."""
        inner, source = module._compiled_call_impl or module._call_impl, id(module)

        def counted(*args: Any, **keywords: Any) -> Any:
            if torch.compiler.is_compiling() or self.generating:
                return inner(*args, **keywords)
            output = inner(*args, **keywords)
            if self._least_kind == Kind.call and self._noting():
                self._computed.note_output(output)
            self._tick(Kind.call, source)
            return output

        vars(module)["_compiled_call_impl"] = counted

    def on_generate(self, model: Any, keywords: dict[str, Any]) -> None:
        if self._least_kind == Kind.call and self._noting():
            processors = sys.modules["transformers.generation.utils"].LogitsProcessorList
            others = keywords.get("logits_processor") or []
            keywords["logits_processor"] = processors([*others, self._computed.logits_processor()])

    def generated(self, model: Any) -> None:
        self._tick(Kind.generate, id(model))

    def on_loader(self, loader: Any, built: Site) -> None:
        self._workers = max(self._workers, loader.num_workers)
        self._prefetched = max(self._prefetched, loader.num_workers * (loader.prefetch_factor or 0))

    def on_optimizer(self, optimizer: Any, built: Site) -> None:
        self._optimizers[id(optimizer)] = optimizer

    def optimizer_built(self) -> None:
        if not self._calls_are_steps:
            self._least_kind = Kind.optimizer
        stepped = torch.compiler.disable(lambda optimizer, *_: self._tick(Kind.optimizer, id(optimizer)))
        optimizers().register_optimizer_step_post_hook(stepped)

    def _backward(self, original: Callable[..., None], losses: Any, /, *args: Any, **keywords: Any) -> None:
        if torch.compiler.is_compiling() or self._in_backward:
            return original(losses, *args, **keywords)
        self._in_backward = True  # checkpointing calls this again from within
        try:
            original(losses, *args, **keywords)
        finally:
            self._in_backward = False
        if self._noting():
            self._computed.note_backward(self._count, losses, self._parameters())
        return self._tick(Kind.backward, 0)

    def _end_capture(self, original: Callable[[Any], None], graph: Any) -> None:
        original(graph)
        if self._captured_a_step and not self._graphs_of_steps:
            around(torch.cuda.CUDAGraph, "replay", self._replay)
        if self._captured_a_step:
            self._graphs_of_steps.add(id(graph))
        self._captured_a_step = False

    def _replay(self, original: Callable[[Any], None], graph: Any) -> None:
        original(graph)
        if id(graph) in self._graphs_of_steps:
            self._tick(Kind.replay, id(graph))

    def _marked(self, original: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        self._tick(Kind.mark, 0)
        return original(*args, **keywords)

    # Timing

    def _tick(self, kind: Kind, source: int) -> None:
        if self._granted is None:
            return
        if kind < self._least_kind:
            self._passed_over += 1
            return
        if _capturing():
            self._captured_a_step = True
            return
        steps = self._steps
        if steps is None or steps.gives_way_to(kind, source):
            steps = self._steps = Steps(kind, source)
            self._granted = WARM_UP
        elif (kind, source) != (steps.kind, steps.source):
            return
        steps.count += 1
        if steps.count > WARM_UP:
            steps.clock.mark()
        if steps.count == self._granted:
            more = self._link.ask(self._report(steps))
            self._granted = steps.count + more if more else None

    def _end_warm_up(self, steps: Steps) -> dict[str, Any]:
        steps.clock = Clock(self._gpu())
        steps.clock.wait()
        self._warm_up_ns = None if self._began is None else time.monotonic_ns() - self._began
        self.stop_finding_models()
        gpu = steps.clock.gpu
        return {
            **_placement(),
            "device": "CPU" if gpu is None else torch.cuda.get_device_name(gpu),
            "computed": {"values": self._computed.values, "random_state": seeds.state()},
        }

    def _report(self, steps: Steps) -> dict[str, Any]:
        anew, self._reported = steps is not self._reported, steps
        report = self._end_warm_up(steps) if anew else {}
        gpu = steps.clock.gpu
        in_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        report["steps"] = {
            "anew": anew,
            "kind": steps.kind.name,
            "file": steps.site[0].file if steps.site else "",
            "line": steps.site[0].line if steps.site else 0,
            "count": steps.count,
            "ns": steps.clock.take(),
            "warm_up_ns": self._warm_up_ns,
            "warm_up_steps": WARM_UP,
            "peak_bytes": in_memory if gpu is None else torch.cuda.max_memory_reserved(gpu),
            "workers": self._workers,
            "prefetched": self._prefetched,
        }
        report["unchanged"] = {each.name: each.reason for each in self._actions if not each.edits}
        all_edits = [edit for action in self._actions for edit in action.edits]
        if anew or len(all_edits) != self._edits_reported:
            report["edits"], self._edits_reported = edits.compose(all_edits), len(all_edits)
        return report

    def _crashed(self, original: Callable[..., None], kind: type, error: BaseException, traceback: object) -> None:
        text = str(error).strip()
        no_memory = isinstance(error, MemoryError) or "out of memory" in text
        self._link.send({"error": f"{kind.__name__}: {text}".splitlines()[0].rstrip(": "), "out_of_memory": no_memory})
        original(kind, error, traceback)

    def _end(self) -> None:
        report = {"ends": True, "idle_optimizer": self._count == 0 and self._passed_over > 0}
        with suppress(RuntimeError):  # after an error on the GPU
            if self._steps is not None and self._granted is not None and self._count > 0:
                self._steps.clock.wait()
                report.update(self._report(self._steps))
        self._link.send(report)
