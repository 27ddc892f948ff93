"""Lists what users can depend on, by running the binary. Each survey takes a folder to work in and yields lines."""

import csv
import inspect
import io
import json
import re
import sys
from contextlib import contextmanager

import surface_inputs as inputs
from fake_gpu import FakeGpu
from fake_kubelet import FakeKubelet, pod
from fake_nvml import NO_DRIVER
from harness import DATA, ROOT, gpuwhy, gpuwhy_json, wait_for
from host_gpu import host_gpu
from live import Serve, uuid_of
from prometheus import Prometheus, backfill

# Keys whose values are words that a script compares with.
WORD_KEYS = {"basis", "bench", "bound", "category", "class", "contact", "id", "precision", "state", "status"}
WORD_KEYS |= {"step_source", "throttled_by", "unmeasured", "verdict", "Name", "Namespace", "Unit", "Dimensions"}
WORD_KEYS |= {"by", "pass", "recompute", "sources"}
WORD_LABELS = {"bound", "cause", "class", "evidence", "state", "verdict"}


def paths(node, path="", key=""):
    """Every key as a path, such as `.gpus[].name`, and every word as `.verdict = faster`."""
    if isinstance(node, dict):
        for name, value in node.items():
            yield f"{path}.{name}"
            yield from paths(value, f"{path}.{name}", name)
    elif isinstance(node, list):
        for value in node:
            yield from paths(value, f"{path}[]", key)
    elif key == "schema" or (isinstance(node, str) and is_word(path, key, node)):
        yield f"{path} = {node}"


def is_word(path, key, text):
    """Prose may be reworded: doctor's verdict is a sentence, and a report's own evidence a phrase."""
    return (key in WORD_KEYS or key.endswith("evidence")) and path != ".evidence" and not text.endswith(".")


def command_line(folder, command=()):
    """`report --html VALUE` is a flag that takes a value, and `diff <1>` is the first positional argument."""
    name = " ".join(["gpuwhy", *command])
    yield name
    sections = dict(re.findall(r"^(\w+):\n((?: .*\n)+)", gpuwhy(*command, "--help").stdout, re.MULTILINE))
    for flags, value in re.findall(r"^  (-\S+)( \S)?", sections["Options"], re.MULTILINE):
        yield from (f"{name} {flag}{' VALUE' if value else ''}" for flag in flags.split(","))
    for place, _ in enumerate(re.findall(r"^  \S", sections.get("Positionals", ""), re.MULTILINE)):
        yield f"{name} <{place + 1}>"
    for word in re.findall(r"^  (\S+)", sections.get("Subcommands", ""), re.MULTILINE):
        yield from command_line(folder, (*command, word))


def report_json(folder):
    for arguments in inputs.reports(folder):
        yield from paths(gpuwhy_json("report", *arguments))


def report_csv(folder):
    header = next(csv.reader(io.StringIO(gpuwhy("report", DATA / "h100_bench/waves.gpuwhy", "--csv").stdout)))
    yield from (f"column {place:02}: {name}" for place, name in enumerate(header, 1))


def diff_json(folder):
    for before, after in inputs.pairs(folder):
        yield from paths(gpuwhy_json("diff", before, after))
        yield from paths(gpuwhy_json("diff", after, before, "--fail-if-slower", "5%", status=None))


def top_json(folder):
    driver = inputs.node(folder)
    arguments = ["--count", 3, "--interval", 0.2, "--json", "--proc", folder / "proc"]
    for line in gpuwhy("top", *arguments, env=driver.env).stdout.splitlines():
        yield from paths(json.loads(line))


@contextmanager
def serving(folder, *flags):
    """`serve`, once it has read every GPU of the node and heard of their errors and pods."""
    driver = inputs.node(folder)
    instance = pod("ml", "small", "MIG-00000000-0000-0000-0000-000000000000", resource="nvidia.com/mig-3g.30gb")
    with (
        FakeKubelet(instance, pod("ml", "train", uuid_of(1))) as kubelet,
        Serve(folder, driver.env, "--proc", folder / "proc", "--kubelet-socket", kubelet.socket, *flags) as serve,
    ):
        serve.when(lambda metrics: metrics.find("gpuwhy_xid_errors_total"))
        serve.when(lambda metrics: metrics.find("gpuwhy_allocation_ratio", pod="train"))
        for gpu in range(len(inputs.GPUS)):
            serve.when(lambda metrics, gpu=gpu: (metrics.value("gpuwhy_sampled_seconds_total", gpu=gpu) or 0) > 0.5)
        yield serve


def metrics_and_routes(folder):
    with serving(folder, "--dcgm-names") as serve:
        yield from (f"GET {route}" for route in ("/", "/metrics", "/healthz") if serve.get(route)[0] != 404)
        metrics = serve.scrape()
    yield from (f"{name} is a {kind}" for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", metrics.text, re.MULTILINE))
    for name, labels, _ in metrics.samples:
        for label, word in labels.items():
            yield f"{name}{{{label}={word}}}" if label in WORD_LABELS else f"{name}{{{label}}}"


def emf_json(folder):
    with serving(folder, "--emf", "--emf-interval", 1) as serve:
        wait_for(lambda: "TensorActive" in serve.out.read_text())
    for line in serve.out.read_text().splitlines():
        yield from paths(json.loads(line))


def fleet_json(folder):
    start, end = 1_750_003_200, 1_750_006_800
    backfill(folder, inputs.history(start), start, end)
    with Prometheus(folder) as prometheus:
        for group in ("job", "namespace", "host", "model"):
            flags = ["--since", "1h", "--until", end, "--by", group, "--price-per-hour", "H100=2"]
            yield from paths(gpuwhy_json("fleet", "--prometheus", prometheus.url, *flags))


def mfu_json(folder):
    job = ["--config", inputs.config(folder), "--seq-len", 2048, "--tokens-per-second", 900, "--gpu", "h200"]
    for flags in ([], ["--recompute", "full"], ["--forward-only"], ["--decode", "--batch", 8]):
        yield from paths(gpuwhy_json("mfu", *job, *flags))


def gemm_json(folder):
    for shape in ((16384, 50257, 768), (1793, 1793, 1793), (4, 4096, 4096), (1544, 2816, 32768)):
        yield from paths(gpuwhy_json("gemm", *shape, "--gpu", "h100-sxm"))


def doctor_json(folder):
    gpu = FakeGpu(folder)
    for settings in ({}, {"gpm": 0, "fail.cuptiPmSamplingEnable": 35}, NO_DRIVER):
        gpu.set(settings)
        yield from paths(gpuwhy_json("doctor", env=gpu.env, status=None))


def bench_json(folder):
    env = host_gpu(folder, {"sm_mhz": 1400, "throttle": 4}, name="NVIDIA H200")
    for command, *flags in (
        ["peak", "--no-save"],
        ["lessons"],
        ["transformer", "--config", inputs.config(folder), "--batch", 2, "--seq-len", 24],
        ["share", "tensor", "--processes", 2, "--seconds", 0.02],
    ):
        result = gpuwhy_json("bench", command, *flags, env=env)
        yield from (f"{command} {path}" for path in paths(result))
        yield from (f"lessons .lessons[].name = {lesson['name']}" for lesson in result.get("lessons", []))


def parameters(name, function):
    yield f"{name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}() takes {parameter.kind.description} arguments"
            continue
        position = "" if parameter.kind == parameter.KEYWORD_ONLY else f" in place {place}"
        default = "" if parameter.default is parameter.empty else f", by default {parameter.default!r}"
        yield f"{name}() takes {parameter.name}{position}{default}"


def python_names(folder):
    sys.path.insert(0, str(ROOT / "python"))
    import gpuwhy as package

    special = ("__enter__", "__exit__", "__str__", "_repr_html_")
    for name in package.__all__:
        thing = getattr(package, name)
        yield name
        if inspect.isfunction(thing):
            yield from parameters(name, thing)
            continue
        for ours in (base for base in thing.__mro__ if base.__module__.startswith("gpuwhy")):
            members = [*vars(ours), *inspect.get_annotations(ours)]
            yield from (f"{name}.{member}" for member in members if member[0] != "_" or member in special)
    yield from (f"Profile.{field}" for field in vars(package.profile(folder / "trace.json")) if field[0] != "_")


SURVEYS = [command_line, report_json, report_csv, diff_json, top_json, metrics_and_routes, emf_json, fleet_json]
SURVEYS += [mfu_json, gemm_json, doctor_json, bench_json, python_names]
