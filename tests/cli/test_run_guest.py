"""The agent is a guest in real PyTorch: the program runs as it would alone, whatever it or the agent does."""

import os
import signal
import subprocess

import pytest
import recording_file
from harness import wait_for
from pythons import PROGRAMS, TRAIN, WITH_PYTORCH, PythonGpu, python

TRAINS = "train.train(*train.build(), fake_device.steps())"


@pytest.fixture
def gpu(tmp_path):
    return PythonGpu(tmp_path)


def has_labels(gpu):
    return all(any(site["flops"] for site in gpu.sites("up", TRAIN, stage=stage)) for stage in ("forward", "backward"))


def test_it_changes_no_result_prints_nothing_and_leaves_nothing(gpu, latest):
    script = gpu.write(f"""
        import os, sys, threading, fake_device, train
        fake_device.start()
        print(*{TRAINS}[:12])
        print(sorted(sys.modules), sys.path, threading.enumerate()[0].name, threading.active_count())
        print(sys.gettrace(), sys.getprofile(), os.environ["PYTHONPATH"])
    """)
    (gpu.folder / "tmp").mkdir()
    gpu.env["TMPDIR"] = str(gpu.folder / "tmp")
    alone = subprocess.run([latest, script], env={**os.environ, **gpu.env}, capture_output=True, text=True, check=True)
    before = set(gpu.folder.rglob("*"))
    result = gpu.run(latest, script)
    assert result.stdout == alone.stdout and has_labels(gpu)
    assert [line for line in result.stderr.splitlines() if not line.startswith("gpuwhy: ")] == alone.stderr.splitlines()
    assert set(gpu.folder.rglob("*")) - before == {gpu.recording, gpu.json}


def test_a_recording_holds_no_source_text_and_no_values(gpu, latest):
    gpu.run(
        latest,
        gpu.write("""
        import fake_device, torch
        fake_device.start()
        secret = torch.tensor([0x5EC12E7A11])
        for _ in fake_device.steps():
            with fake_device.pytorch_kernels():
                (secret + int(secret)).index_fill(0, torch.tensor([0]), int(secret))  # a private remark
    """),
    )
    assert gpu.sites("a private remark")
    assert b"private remark" not in recording_file.unpacked(gpu.recording)
    numbers = {number for labels in gpu.records("Labels") for inputs in labels.inputs for number in inputs}
    assert numbers and max(numbers) < 100


def test_loader_workers_and_forks_run_as_ever(gpu, latest):
    result = gpu.run(
        latest,
        gpu.write("""
        import os, fake_device, torch, train
        fake_device.start()
        def steps():
            for step in fake_device.steps():
                if os.fork() == 0:
                    raise SystemExit(int(torch.ones(3).sum()))
                assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
                yield step
        model, optimizer = train.build()
        train.train(model, optimizer, fake_device.steps(), workers=2)
        print(len(train.train(model, optimizer, steps())) >= 12)
    """),
    )
    assert result.stdout == "True\n" and has_labels(gpu) and len(gpu.records("Process")) == 1


def test_threads_that_come_and_go_have_their_own_lines(gpu, latest):
    gpu.run(
        latest,
        gpu.write("""
        import threading, fake_device, torch, train
        fake_device.start()
        def train_until_done():
            train.train(*train.build(), fake_device.steps())
        def once():
            with fake_device.pytorch_kernels():
                torch.ones(8, 8).tanh()  # side
        trainer = threading.Thread(target=train_until_done)
        trainer.start()
        while trainer.is_alive():
            side = threading.Thread(target=once)
            side.start()
            side.join()
            trainer.join(0.005)
    """),
    )
    assert has_labels(gpu) and any(site["bytes"] for site in gpu.sites("side"))


def test_an_isolated_python_is_labelled_too(gpu, latest):
    paths = [str(PROGRAMS), str(PROGRAMS / "site-packages")]
    code = f"import sys; sys.path += {paths}; import fake_device, train; fake_device.start(); {TRAINS}"
    gpu.run(latest, "-I", "-B", "-c", code)
    assert has_labels(gpu)


def test_the_users_sitecustomize_runs(gpu, latest):
    (gpu.folder / "custom").mkdir()
    (gpu.folder / "custom/sitecustomize.py").write_text("print('customized')")
    gpu.env["PYTHONPATH"] += f":{gpu.folder / 'custom'}"
    assert gpu.run(latest, TRAIN).stdout.count("customized") == 1
    assert has_labels(gpu)


@pytest.mark.parametrize("version", WITH_PYTORCH)
def test_the_users_profiler_sees_what_it_would_alone(gpu, version):
    script = gpu.write(f"""
        import collections, fake_device, torch, train
        fake_device.start()
        job = train.build()
        train.train(*job, range(1))
        with torch.profiler.profile(record_shapes=True) as profiler:
            train.train(*job, range(2))
        print(sorted(collections.Counter(event.name for event in profiler.events()).items()))
        {TRAINS}
    """)
    alone = subprocess.run([python(version), script], env={**os.environ, **gpu.env}, capture_output=True, text=True)
    assert "aten::addmm" in alone.stdout and gpu.run(python(version), script).stdout == alone.stdout
    assert has_labels(gpu)


def test_a_profiler_of_the_gpu_gets_the_subscription_and_the_agent_withdraws(gpu, latest):
    result = gpu.run(
        latest,
        gpu.write("""
        import ctypes, fake_device, train
        fake_device.start()
        train.train(*train.build(), range(2))
        ignore = ctypes.CFUNCTYPE(None)(lambda: None)
        print(ctypes.CDLL("libcupti.so.13").cuptiSubscribe(None, ignore, None))
        torch = ctypes.CDLL(train.torch.__path__[0] + "/lib/libtorch_cpu.so")
        print(torch._ZN2at18hasGlobalCallbacksEv() & 1)
    """),
    )
    assert result.stdout == "0\n0\n" and "profiler of its own" in gpu.warnings()


def test_nothing_is_compiled_again(gpu, latest):
    result = gpu.run(
        latest,
        gpu.write("""
        import time, fake_device, torch, train
        fake_device.start()
        graphs = []
        block = torch.compile(train.Block(), backend=lambda graph, _: graphs.append(graph) or graph)
        for _ in fake_device.steps():
            block(torch.ones(4, 32)).sum().backward()
            fake_device.launch("first", 2000), fake_device.launch("second", 2000)
            time.sleep(0.004)
        print(len(graphs))
    """),
    )
    assert result.stdout == "1\n" and gpu.calls("stop labelling") >= 1


def test_an_exception_in_the_agent_costs_only_the_operators(gpu, latest):
    result = gpu.run(
        latest,
        gpu.write(f"""
        import fake_device, torch, train
        def refuse(*arguments, **keywords):
            raise MemoryError("no room")
        torch.empty_strided = refuse
        fake_device.start()
        print(len({TRAINS}) >= 12)
    """),
    )
    assert result.stdout == "True\n" and "Traceback" not in result.stderr
    assert "operators and shapes were not recorded: the agent failed with MemoryError: no room" in gpu.warnings()
    assert {(site["pass"], site["flops"]) for site in gpu.sites("up", TRAIN)} == {(None, None)}


def test_ctrl_c_while_labelling_reaches_the_program_and_keeps_the_labels(gpu, latest):
    script = gpu.write("""
        import itertools, time, fake_device, train
        fake_device.start()
        train.train(*train.build(), itertools.chain(range(2), iter(lambda: time.sleep(1000), 1)))
    """)
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with gpu.running(latest, script, flags=["--no-counters", "--delay", 0], preexec_fn=restore) as run:
        gpu.wait_for_recording()
        wait_for(lambda: sum(len(labels.calls) for labels in gpu.records("Labels")) > 180)
        os.killpg(run.pid, signal.SIGINT)
        run.wait(120)
    assert run.returncode == -signal.SIGINT and run.errors.count("KeyboardInterrupt") == 1
    assert gpu.calls("label") == 1 and has_labels(gpu) and "labelling widens the gaps" in gpu.warnings()
