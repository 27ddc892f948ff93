"""The JSON of `gpuwhy report` as objects. docs/report.md describes the keys."""

from __future__ import annotations

import html
import json
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpuwhy._binary import output_of


class Record(dict[str, Any]):
    """A JSON object whose keys are attributes too, so keys that a later version adds need no change here."""

    if not TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any:
            try:
                return self[key]
            except KeyError:
                raise AttributeError(key) from None

        def __dir__(self) -> list[str]:
            return [*super().__dir__(), *self]


class Kernel(Record):
    name: str
    short_name: str
    category: str
    operator: str | None
    shapes: str | None
    calls: int
    time_ns: int | None
    flops: float | None
    bytes: float | None
    sm_active: float | None
    tensor_active: float | None
    dram_active: float | None
    bound: str | None
    evidence: str


class Site(Record):
    """Its pass is `site["pass"]`, as Python reserves that word."""

    file: str | None
    line: int | None
    function: str | None
    module: str | None


class Group(Site):
    """One of a GPU's `sites` or, with `by=`, of its `groups`, which also have a name."""

    instances: int | None
    library_file: str | None
    library_line: int | None
    library_function: str | None
    library_module: str | None
    time_ns: int
    idle_ns: int
    flops: float | None
    bytes: float | None
    uncounted_ns: int
    share_of_peak: float | None


class Category(Record):
    name: str
    time_ns: int
    flops: float | None
    bytes: float | None


class Gpu(Record):
    name: str | None
    rank: int | None
    peak_tflops: float | None
    peak_tflops_derived: bool
    events: int | None
    span_ns: int | None
    busy_ns: int | None
    window_ns: int | None
    steps: int | None
    ledger_ns: dict[str, int] | None
    unmeasured: list[str]
    flops: float | None
    telemetry: dict[str, Any] | None
    kernels: list[Kernel]
    categories: list[Category]
    sites: list[Group]
    groups: list[Group]


class Action(Record):
    action: str
    parameters: dict[str, Any]
    fix: str
    alternative: bool
    risk: str
    saving: float | None
    saving_low: float | None
    saving_high: float | None


class Finding(Record):
    id: str
    saving: float
    saving_low: float
    saving_high: float
    saving_basis: str
    summary: str
    fix: str
    actions: list[Action]
    sites: list[Site]
    where: str | None
    source: str | None
    caveat: str | None
    maybe_profiler: bool


class Saving(Record):
    saving: float
    saving_low: float
    saving_high: float
    saving_basis: str


class PlanEntry(Saving):
    action: str
    parameters: dict[str, Any]
    fix: str
    risk: str
    reason: str
    caveat: str | None
    causes: list[int]
    source: str | None
    site: Site | None
    automatic: bool


class Report(Record):
    """`print` gives the terminal report, and a notebook shows the page."""

    schema: int
    verdict: str
    gpus: list[Gpu]
    plan: list[PlanEntry]
    plan_total: Saving | None
    findings: list[Finding]
    errors: list[dict[str, Any]]
    warnings: list[str]
    warning_ids: list[str]  # the kind of each, such as "cut_off"

    html: str
    _arguments: list[str]
    _keeps: object  # whatever owns a temporary input, which `print` reads again

    def __str__(self) -> str:
        return output_of(self._arguments)

    def __repr__(self) -> str:
        return f"<gpuwhy.Report: {', '.join(finding.id for finding in self.findings) or 'no findings'}>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        style = "width: 100%; height: 900px; border: 0"
        page = html.escape(self.html)
        return f'<iframe title="gpuwhy" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


_TYPES: dict[str, type[Record]] = {
    "gpus": Gpu,
    "kernels": Kernel,
    "plan": PlanEntry,
    "plan_total": Saving,
    "site": Site,
    "findings": Finding,
    "actions": Action,
    "sites": Site,
}
_OF_GPU: dict[str, type[Record]] = {**_TYPES, "sites": Group, "groups": Group, "categories": Category}


def _objects(value: Any, kind: type[Record]) -> Any:
    if isinstance(value, list):
        return [_objects(item, kind) for item in value]
    if isinstance(value, dict):
        types = _OF_GPU if kind is Gpu else _TYPES
        return kind({key: _objects(item, types.get(key, Record)) for key, item in value.items()})
    return value


def report(path: str | os.PathLike[str], *more_paths: str | os.PathLike[str], **flags: object) -> Report:
    """The report on traces, recordings or logs. Keywords are the command's flags: `step_ms=144, gpu="h100-sxm"`."""
    arguments = ["report"]
    for name, value in flags.items():
        if value is not None and value is not False:
            arguments += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    arguments += [os.path.abspath(os.path.expanduser(each)) for each in (path, *more_paths)]
    with tempfile.TemporaryDirectory() as folder:
        page = Path(str(flags.get("html") or Path(folder) / "report.html"))
        output = output_of([*arguments, "--json", *([] if flags.get("html") else ["--html", str(page)])])
        result: Report = _objects(json.loads(output), Report)
        result.html = page.read_text(encoding="utf-8")
    result._arguments = arguments
    return result
