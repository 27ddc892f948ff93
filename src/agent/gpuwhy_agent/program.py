"""Finds a program's models, optimizers and loaders as it first uses them, and tells those who listen."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from gpuwhy_agent import sites
from gpuwhy_agent.patching import around, when_imported
from gpuwhy_agent.sites import Site

Module = torch.nn.Module
# Looking for models changes Module twice a call, and Python 3.13 stops caching a class after 1,000 changes.
MOST_CALLS_WATCHED = 200


class Model:
    """A module with parameters that no other such module has called, without DDP's or torch.compile's wrapper."""

    def __init__(self, called: Any, built: Callable[[Any], Site]) -> None:
        self.called = self.module = called
        self.compiled = False
        self.replicated = False
        self.built = built
        while True:
            self.compiled |= self.module._compiled_call_impl is not None or "_orig_mod" in self.module._modules
            self.replicated |= isinstance(self.module, torch.nn.DataParallel) and len(self.module.device_ids) > 1
            if "_orig_mod" in self.module._modules:
                self.module = self.module._orig_mod
            elif isinstance(self.module, (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)):
                self.module = self.module.module
            else:
                break
        self.device = next(self.module.parameters()).device

    def has(self, dtype: Any) -> bool:
        """Whether most of its weights are of this type."""
        return sum(each.numel() * (1 if each.dtype == dtype else -1) for each in self.module.parameters()) > 0

    def of_transformers(self) -> list[Any]:
        """The outermost models of Transformers in it."""

        def search(module: Any) -> list[Any]:
            if any(kind.__name__ == "PreTrainedModel" for kind in type(module).__mro__):
                return [module]
            return [found for child in module.children() for found in search(child)]

        return search(self.module)


class Listener:
    def on_start(self) -> None:
        """PyTorch has just been imported."""

    def on_model(self, model: Model) -> None:
        """Before its first call."""

    def on_output(self, model: Model, output: Any) -> None:
        """After that call."""

    def on_optimizer(self, optimizer: Any, built: Site) -> None:
        """Before its first step."""

    def on_loader(self, loader: Any, built: Site) -> None:
        """It has just been built."""

    def on_generate(self, model: Any, keywords: dict[str, Any]) -> None:
        """Before each call of Transformers' generate(), whose keywords may be changed."""

    def failed(self, error: Exception) -> None:
        """One of the above raised this. The program goes on."""


class Program:
    def __init__(self, listeners: Sequence[Listener]) -> None:
        self.listeners = listeners
        self.busy = False  # inside a call of a model
        self.generating = False
        self._built: dict[int, tuple[weakref.ref[Any], Site]] = {}
        self._seen: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._calls_left = MOST_CALLS_WATCHED
        self._plain_call = self._watching_call = Module.__call__
        self._called: set[int] = set()
        self._hooked_optimizers = self._found = False

    def watch(self) -> None:
        self._tell("on_start")
        if self._wanted("on_model"):
            around(Module, "__call__", self._call)
            self._watching_call = Module.__call__
        if self._wanted("on_optimizer"):
            around(torch.optim.Optimizer, "__init__", self._build_optimizer)
        if self._wanted("on_loader"):
            around(torch.utils.data.DataLoader, "__init__", self._build_loader)
        if self._wanted("on_model") or self._wanted("on_generate"):
            when_imported(
                "transformers.generation.utils",
                lambda module: around(module.GenerationMixin, "generate", self._generate),
            )

    def stop_finding_models(self) -> None:
        """Calls of modules then cost what they always do."""
        if Module.__call__ is self._watching_call:
            Module.__call__ = self._plain_call
        self._calls_left = 0

    def found_any(self) -> bool:
        return self._found

    def note_building(self, thing: Any, *_: object) -> None:
        if not self.built(thing):
            self._built[id(thing)] = weakref.ref(thing), sites.here(building=thing)

    def built(self, thing: Any) -> Site:
        known = self._built.get(id(thing))
        return known[1] if known is not None and known[0]() is thing else ()

    def optimizer_built(self) -> None:
        """The program's first."""

    def generated(self, model: Any) -> None:
        """A call of generate() has returned."""

    def _wanted(self, event: str) -> bool:
        return any(getattr(type(each), event) is not getattr(Listener, event) for each in self.listeners)

    def _tell(self, event: str, *args: Any) -> None:
        self._found |= event != "on_start"
        for listener in self.listeners:
            try:
                getattr(listener, event)(*args)
            except Exception as error:
                listener.failed(error)

    def _is_new(self, thing: Any) -> bool:
        known = id(thing) in self._seen
        self._seen[id(thing)] = thing
        return not known

    def _is_rehearsal(self, model: Model) -> bool:
        """Programs call a model once before they move it, or a part of one while they build it, to learn its shapes."""
        constructors = (frame.f_locals.get("self") for frame in sites.frames() if frame.f_code.co_name == "__init__")
        if any(isinstance(each, Module) for each in constructors):
            return True
        is_first = id(model.module) not in self._called
        self._called.add(id(model.module))
        return is_first and model.device.type != "cuda" and torch.cuda.device_count() > 0

    def _use(self, module: Any, call: Callable[[], Any]) -> Any:
        """During the call, Module is as it always is, so that torch.compile sees nothing of the agent."""
        watching = self._plain_call is not self._watching_call is Module.__call__ and self._calls_left > 0
        self.busy = True
        try:
            if not watching:
                return call()
            self._calls_left -= 1
            Module.__call__ = self._plain_call
            model = Model(module, self.built)
            if self._is_rehearsal(model) or not self._is_new(model.module):
                return call()
            self._tell("on_model", model)
            output = call()
            self._tell("on_output", model, output)
            return output
        finally:
            self.busy = False
            if watching and self._calls_left > 0:
                Module.__call__ = self._watching_call

    def _call(self, original: Callable[..., Any], module: Any, /, *args: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling() or self.busy or not _is_model(module):
            return original(module, *args, **keywords)
        return self._use(module, partial(original, module, *args, **keywords))

    def _generate(self, original: Callable[..., Any], model: Any, /, *args: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling() or self.generating:
            return original(model, *args, **keywords)
        self._tell("on_generate", model, keywords)
        call = partial(original, model, *args, **keywords)
        self.generating = True
        try:
            result = call() if self.busy else self._use(model, call)
        finally:
            self.generating = False
        self.generated(model)
        return result

    def _build_optimizer(self, original: Callable[..., None], optimizer: Any, /, *args: Any, **keywords: Any) -> None:
        original(optimizer, *args, **keywords)
        self.note_building(optimizer)
        if not self._hooked_optimizers:
            self._hooked_optimizers = True
            optimizers().register_optimizer_step_pre_hook(torch.compiler.disable(self._before_step))
            self.optimizer_built()

    def _before_step(self, optimizer: Any, *_: object) -> None:
        if self._is_new(optimizer):
            self._tell("on_optimizer", optimizer, self.built(optimizer))

    def _build_loader(self, original: Callable[..., None], loader: Any, /, *args: Any, **keywords: Any) -> None:
        original(loader, *args, **keywords)
        if torch.utils.data.get_worker_info() is None:
            self._tell("on_loader", loader, sites.here(building=loader))


def optimizers() -> Any:
    """The module with the hooks for all optimizers, which torch.optim hides."""
    return __import__("torch.optim.optimizer", fromlist=["Optimizer"])


def _is_model(module: Any) -> bool:
    """Losses and transforms are modules too."""
    is_plain_call = torch.utils.data.get_worker_info() is None and not torch.jit.is_tracing()
    return is_plain_call and next(module.parameters(), None) is not None
