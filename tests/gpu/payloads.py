"""Experiments and verdicts on what gpuwhy run takes from XLA's and NCCL's NVTX payloads."""

import gzip
import json
import statistics
import sys
from functools import partial

from jobs import WORKLOADS, Row, gated

MIB = 1 << 20
NO_COUNTERS = ["--no-counters"]


def printed(lab, name):
    return json.loads(lab.result(name)["stdout"])


def model(script, arguments, lab, name):
    job = lab.start(name, gated(script, *arguments), NO_COUNTERS)
    yield
    lab.finish(job)


def judge_model(script, comment, lab, name):
    gpu, lines = lab.report(name)["gpus"][0], (WORKLOADS / script).read_text().splitlines()
    ratio = sum(kernel["flops"] or 0 for kernel in gpu["kernels"]) / gpu["steps"] / printed(lab, name)["flops"]
    yield Row(f"{name} FLOPs", "within 5%", f"{ratio - 1:+.2%}", abs(ratio - 1) <= 0.05)
    unknown = gpu["ledger_ns"]["unknown"] / sum(kernel["time_ns"] for kernel in gpu["kernels"])
    yield Row("  unknown", "<=5% of kernel time", f"{unknown:.1%}", unknown <= 0.05)
    own = [site for site in gpu["sites"] if site["file"] == str(WORKLOADS / script) and site["flops"]]
    named = {site["pass"] for site in own if lines[site["line"] - 1].endswith(f"# {comment}")}
    yield Row("  its line", "forward, backward", ", ".join(map(str, named)), named == {"forward", "backward"})


def own_profiler(lab, name):
    jobs = [
        lab.start(each, gated("jax_models.py", "conv", 1, lab.file(each, "profile")), flags)
        for each, flags in ((f"{name}_alone", None), (name, NO_COUNTERS))
    ]
    yield
    for job in jobs:
        lab.finish(job)


def judge_own_profiler(lab, name):
    def operators(run):
        trace = json.loads(gzip.decompress(max(lab.file(run, "profile").rglob("*.trace.json.gz")).read_bytes()))
        kernels = [event["args"] for event in trace["traceEvents"] if "kernel_details" in event.get("args", {})]
        return sum("hlo_op" in kernel for kernel in kernels), len(kernels)

    (ours, of), alone = operators(name), operators(f"{name}_alone")
    yield Row(
        "jax.profiler", "hlo_op on every kernel", f"{ours} of {of}; alone {alone[0]} of {alone[1]}", ours == of > 0
    )


def twins(lab, name, seconds, around=()):
    """Pairs of a transformer of twelve layers, under gpuwhy and alone."""
    command = gated("jax_transformer.py", 12, seconds)
    sides = (NO_COUNTERS, None)
    return [lab.start(f"{name}_{i}_{side}", command, sides[side], around) for i in range(lab.rounds) for side in (0, 1)]


def compiling(lab, name):
    jobs = twins(lab, name, 0.1)
    yield
    for job in jobs:
        lab.finish(job)
    lab.save(name, [printed(lab, job.name)["compile_s"] for job in jobs])


def stepping(lab, name):
    """They take turns once the first period of tracing is over, and share a cache so that they run the same kernels."""

    def ask(job, line):
        job.stdin.write(f"{line}\n")
        return job.stdout.readline()

    jobs = twins(lab, name, 2.5, ["env", f"JAX_COMPILATION_CACHE_DIR={lab.file(name, 'cache')}"])
    yield
    for job in jobs:
        ask(job, "")
    turns = [[float(ask(job, 0.25)) for job in jobs] for _ in range(12)]
    for job in jobs:
        lab.finish(job, "")
    lab.save(name, [statistics.median(each) for each in zip(*turns)])


def judge_twins(limit, lab, name):
    ours, alone = lab.result(name)[::2], lab.result(name)[1::2]
    more = statistics.median(ours) / statistics.median(alone) - 1
    figures = " against ".join(" ".join(f"{value:.2f}" for value in side) for side in (ours, alone))
    yield Row(name, f"<={limit:.0%}", f"{more:+.1%} ({figures})", more <= limit)


def nccl(lab, name):
    yield
    command = [sys.executable, WORKLOADS / "nccl_ranks.py", lab.out]
    lab.finish(lab.start(name, command, [*NO_COUNTERS, "--trace-all", "--delay", "0"]), "")


def judge_nccl(lab, name):
    rows = lab.report(name)["gpus"][0]["collectives"]
    found = {(row["name"], row["group_size"], (row["bytes"] or 0) / row["calls"] / MIB) for row in rows}
    # Each step runs an all-reduce of 1 MiB and replays one of 5. The window's edge may cut a call.
    expected = [("all_reduce", 3, 3), ("all_gather", 3, 3), ("all_gather", 2, 2), ("reduce_scatter", 3, 3)]
    expected += [("all_to_all", 3, 3), ("broadcast", 3, 1), ("send_receive", 3, 1)]
    for kind, ranks, size in expected:
        sizes = [mib for *group, mib in found if group == [kind, ranks]]
        passed = len(sizes) == 1 and abs(sizes[0] / size - 1) < 0.05
        yield Row(f"{kind} of {ranks}", f"{size:.2f} MiB", " ".join(f"{mib:.2f}" for mib in sizes), passed)


EXPERIMENTS = {"jax_profiler": own_profiler, "jax_compile_s": compiling, "jax_step_ms": stepping, "nccl": nccl}
JUDGES = {
    "jax_profiler": judge_own_profiler,
    "jax_compile_s": partial(judge_twins, 0.1),
    "jax_step_ms": partial(judge_twins, 0.1),
    "nccl": judge_nccl,
}
for kind in ("mlp", "conv", "attention", "scan", "transformer"):
    script, arguments = ("jax_transformer.py", [4, 3]) if kind == "transformer" else ("jax_models.py", [kind, 3])
    EXPERIMENTS[f"jax_{kind}"] = partial(model, script, arguments)
    JUDGES[f"jax_{kind}"] = partial(judge_model, script, kind)
