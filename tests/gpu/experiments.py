"""What runs on the GPU. Each experiment is a generator: it starts its programs, yields, and then has the GPU."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import payloads
from jobs import WORKLOADS, gated

TINY = ["fused", "--batch", "1", "--seq", "128"]
NCU_METRICS = (
    "gpu__time_duration.sum,dram__bytes_read.sum,dram__bytes_write.sum,"
    "sm__cycles_active.avg.pct_of_peak_sustained_elapsed,"
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"
)
# How long own_tracer launches before its own trace: not at all, into gpuwhy's first window, and past its end.
HEAD_STARTS = [0, 0.05, 0.05, 1.5, 1.5, 1.5]
# The program under gpuwhy runs for a minute in all. After each of its turns, its twin takes a short one.
TURNS, TURN_SECONDS, TWIN_SECONDS = 60, 1.0, 0.15


def python(*command, flags=()):
    def experiment(lab, name):
        job = lab.start(name, gated(*command), flags)
        yield
        lab.finish(job)

    return experiment


def compiled(lab, source, *options):
    program = lab.out / source.stem
    if not program.exists():
        subprocess.run(["nvcc", "-O2", "-arch=native", source, *options, "-o", program], check=True)
    return program


def plain_program(lab):
    return compiled(lab, WORKLOADS / "plain.cu")


def planted(lab, name):
    program = compiled(lab, WORKLOADS.parents[1] / "counters/planted_kernels.cu")
    yield
    lab.finish(lab.start(name, [program]), "")


def plain(lab, name):
    yield
    lab.finish(lab.start(name, ["sh", "-c", 'cat; "$0" 3; exit 42', plain_program(lab)]), "from stdin\n")
    lab.finish(lab.start("missing", ["no-such-program"]), "")


def interrupted(lab, name):
    yield
    job = lab.start(name, [plain_program(lab), 60])
    time.sleep(3)
    os.killpg(job.pid, signal.SIGINT)
    lab.finish(job, "")


def side_by_side(lab, name):
    yield
    for job in [lab.start(f"{name}_{side}", [plain_program(lab), 3]) for side in "ab"]:
        lab.finish(job, "")


def own_profiler(lab, name):
    job = lab.start(name, gated("gpt.py", "fused", "--steps", 15, "--trace", lab.file(name, "json.gz")))
    yield
    lab.finish(job)


def unchanged(lab, name):
    command = gated("deterministic.py")
    jobs = lab.start(f"{name}_alone", command, None), lab.start(name, command)
    yield
    for job in jobs:
        lab.finish(job)


def functors(lab, name):
    program = compiled(lab, WORKLOADS / "loops.cu")
    yield
    lab.finish(lab.start(name, [program]), "")


def own_tracer(lab, name):
    program = compiled(lab, WORKLOADS / "own_tracer.cu", "-lcupti")
    yield
    for number, seconds in enumerate(HEAD_STARTS):
        lab.finish(lab.start(f"{name}_{number}", [program, seconds, 0.2]), "")


def later_windows(lab, name):
    """Each window ends while the program is in the midst of launching."""
    program = compiled(lab, WORKLOADS / "own_tracer.cu", "-lcupti")
    yield
    job = lab.start(name, [program, 7, 0.2], ["--duration", "0.2"])
    time.sleep(1.5)
    for _ in range(6):
        time.sleep(0.7)
        job.send_signal(signal.SIGUSR1)
    lab.finish(job, "")


def without_toolkit(cupti):
    """The loader finds the toolkit through its cache, which is hidden from this one command. It takes root."""
    script = 'mount --bind /dev/null /etc/ld.so.cache && exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "sh", "env", f"GPUWHY_CUPTI={cupti}"]


def cupti(lab, name):
    """PyTorch's own CUPTI, and then each that was named."""
    files = ["", *lab.cuptis]
    program = gated("known.py", 0.7, "bf16_8192", "fp32_4096", "relu_1GiB")
    jobs = [lab.start(f"{name}_{i}", program, around=without_toolkit(file)) for i, file in enumerate(files)]
    yield
    for job, file in zip(jobs, files):
        lab.finish(job)
        doctor = [lab.build / "bin/gpuwhy", "doctor", "--json"]
        lab.finish(lab.start(f"{job.name}_doctor", doctor, None, without_toolkit(file)), "")


def killed_sampler(lab, name):
    yield
    job = lab.start(name, [plain_program(lab), 5], ["--trace-all"])
    time.sleep(3.5)
    for helper in helpers_of(job):
        os.kill(int(helper.name), signal.SIGKILL)
    lab.finish(job, "")
    lab.finish(lab.start(f"{name}_after", [plain_program(lab), 2]), "")


def in_turns(lab, name):
    """Three programs have started CUDA, and then work one at a time."""
    program = plain_program(lab)
    yield
    jobs = [lab.start(f"{name}_{i}", [program, 2.5, "gated"], ["--trace-all"]) for i in range(3)]
    time.sleep(3)
    for job in jobs:
        lab.finish(job)


def ncu(version, lab, name):
    options = "--profile-from-start off --clock-control none --cache-control none --csv --page raw --metrics"
    program = gated("gpt.py", version, "--steps", 1, "--for-ncu")
    job = lab.start(name, ["ncu", "--log-file", lab.file(name, "csv"), *options.split(), NCU_METRICS, *program], None)
    yield
    lab.finish(job)


def take_turn(job, seconds):
    job.stdin.write(f"{seconds}\n")
    steps, elapsed = job.stdout.readline().split()
    return int(steps), float(elapsed)


def helpers_of(job):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "stat").read_text().split()[1:4:2] == ["(gpuwhy-helper)", str(job.pid)]:
                yield process


def usage_of(job):
    usage = {"cpu_seconds": 0, "bytes": 0}
    for process in [Path(f"/proc/{job.pid}"), *helpers_of(job)]:
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        usage["cpu_seconds"] += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        usage["bytes"] += int(status["VmHWM"].split()[0]) * 1024
    return usage


def overhead(arguments, lab, name):
    """Two copies of a program take turns, so that the host's changing speed affects both alike."""
    # They share four cores too, since cores differ.
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[-4:]))
    command = ["taskset", "-c", cores, *gated("gpt.py", *arguments, "--steps", 1, "--turns")]
    pairs = [
        (lab.start(f"{name}_{i}", command), lab.start(f"{name}_{i}_twin", command, None)) for i in range(lab.rounds)
    ]
    yield
    rounds = []
    for job, twin in pairs:
        waiting = usage_of(job)["cpu_seconds"]  # spent while earlier experiments ran
        for each in (twin, job):
            each.stdin.write("\n")
            each.stdout.readline()
        turns = [(take_turn(job, TURN_SECONDS), take_turn(twin, TWIN_SECONDS)) for _ in range(TURNS)]
        usage = usage_of(job)
        rounds.append({"turns": turns, "cpu_seconds": usage["cpu_seconds"] - waiting, "bytes": usage["bytes"]})
        lab.save(name, rounds)
        for each in (twin, job):
            lab.finish(each, "")


ALL = {
    "plain": plain,
    "planted": planted,
    "interrupted": interrupted,
    "side_by_side": side_by_side,
    "known": python("known.py"),
    "naive": python("gpt.py", "naive", "--steps", 30),
    "fused": python("gpt.py", "fused", "--steps", 80),
    "fp32": python("gpt.py", "fp32", "--steps", 10),
    "tiny_batch": python("gpt.py", *TINY, "--steps", 150),
    "slow_loader": python("gpt.py", "fused", "--stall-ms", 60, "--steps", 25, "--mark"),
    "graphs": python("graphs.py", 2.5),
    "server": python("server.py", 12, flags=["--trace-all"]),
    "jax": python("jax_mlp.py", 2.5),
    "compiled": python("gpt.py", "compiled", "--layers", 2, "--steps", 150),
    "other_libraries": python("other_libraries.py", 2),
    "functors": functors,
    "unchanged": unchanged,
    "own_profiler": own_profiler,
    "own_tracer": own_tracer,
    "later_windows": later_windows,
    "cupti": cupti,
    "killed_sampler": killed_sampler,
    "in_turns": in_turns,
    "between_windows": python("launches.py", flags=["--delay", "1e6", "--duration", "0.6"]),
    **payloads.EXPERIMENTS,
    "ncu_naive": partial(ncu, "naive"),
    "ncu_fused": partial(ncu, "fused"),
    "overhead_fused": partial(overhead, ["fused"]),
    "overhead_tiny_batch": partial(overhead, TINY),
}


def perform(lab, names):
    lab.out.mkdir(parents=True, exist_ok=True)
    prepared = []
    try:
        for name in names:
            lab.file(name, "json").unlink(missing_ok=True)
            before, experiment = len(lab.started), ALL[name](lab, name)
            next(experiment)
            prepared.append((name, experiment, lab.started[before:]))
        for name, experiment, jobs in prepared:
            before, began = len(lab.started), time.monotonic()
            try:
                next(experiment, None)
            except (OSError, ValueError, subprocess.SubprocessError) as error:
                print(f"{name}: {error}", file=sys.stderr)
            lab.kill([*jobs, *lab.started[before:]])
            print(f"{name} took {time.monotonic() - began:.1f} s", file=sys.stderr, flush=True)
    finally:
        lab.kill(lab.started)
