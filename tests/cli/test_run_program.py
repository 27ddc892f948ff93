"""The program under gpuwhy run behaves as it would alone, whatever happens to gpuwhy."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from fake_gpu import MATMUL, PROGRAM
from harness import BINARY, gpuwhy, gpuwhy_json

# Prints each signal that it gets, until SIGUSR2.
COUNT_SIGNALS = """
import signal
watched = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print("ready", flush=True)
while (got := signal.sigwait(watched)) != signal.SIGUSR2:
    print(got.name, flush=True)
"""


def test_streams_arguments_and_exit_status_pass_through(gpu):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 42'
    result = gpu.run("sh", "-c", script, "sh", "--json", "a b", "", "--", stdin=b"in\0put", status=42)
    assert result.stdout == "in\0put[--json][a b][][--]"
    assert "oops\n" in result.stderr


def test_the_program_inherits_no_descriptor_mask_or_handler_of_ours(gpu):
    def unusual_parent():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.close(0)

    for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        alone = subprocess.run(probe, capture_output=True, text=True, preexec_fn=unusual_parent)
        with gpu.running(*probe, preexec_fn=unusual_parent) as run:
            pass
        assert (run.returncode, run.output) == (0, alone.stdout)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_program_once(gpu, send):
    with gpu.running(sys.executable, "-c", COUNT_SIGNALS) as run:
        assert run.stdout.readline() == "ready\n"
        for sent in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            send(run.pid, sent)
            assert run.stdout.readline() == sent.name + "\n"
        os.kill(run.pid, signal.SIGUSR2)
        assert run.stdout.read() == ""
    assert run.returncode == 0


def test_ctrl_c_still_gives_a_report_and_ends_by_that_signal(gpu):
    with gpu.running(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        gpu.wait_for_work()
        os.killpg(run.pid, signal.SIGINT)
        run.wait(timeout=120)
    assert run.returncode == -signal.SIGINT and "useful math" in run.errors


def test_a_killed_program_leaves_a_report(gpu):
    with gpu.running() as run:
        gpu.wait_for_work()
        os.kill(gpu.records("Process")[0].pid, signal.SIGKILL)
        run.wait(timeout=120)
    assert run.returncode == -signal.SIGKILL and MATMUL in gpu.kernels()


def test_when_gpuwhy_is_killed_the_program_goes_on_untraced_and_the_recording_opens(gpu):
    with gpu.running(*gpu.endless, "say:done", flags=["--trace-all"]) as run:
        gpu.wait_for_work()
        run.kill()
        gpu.wait_for_call("rest")
    assert run.output == "done\n"
    report = gpuwhy_json("report", gpu.recording)
    assert report["gpus"][0]["events"] > 0 and "cut off" in "".join(report["warnings"])


def test_a_full_disk_stops_the_recording_but_not_the_program(gpu):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    with gpu.running(*gpu.endless, "say:done", flags=["--trace-all"], preexec_fn=small_disk) as run:
        assert "cannot write any more" in run.stderr.readline()
    assert (run.returncode, run.output) == (0, "done\n") and MATMUL in gpu.kernels()


@pytest.mark.parametrize("action", ["fork", "close"])
def test_forking_or_closing_descriptors_does_the_program_no_harm(gpu, action):
    # The leak check at a forked child's exit takes every lock of ASan's allocator, which a thread of the parent may
    # have held at the fork.
    gpu.env["ASAN_OPTIONS"] = "detect_leaks=0"
    assert gpu.run(PROGRAM, "steps:20", action, "steps:5", "say:done").stdout == "done\n"
    assert len(gpu.records("Process")) == 1


def test_gpuwhy_inside_gpuwhy_traces_the_program_once(gpu):
    inner = gpu.folder / "inner.gpuwhy"
    gpu.run(BINARY, "run", "-o", inner, "--", PROGRAM, "steps:10")
    assert gpuwhy_json("report", inner)["gpus"][0]["events"] > 0
    assert gpu.records("Process") == []


def test_a_missing_command_exits_127_and_spares_an_earlier_recording(gpu):
    gpu.recording.write_text("gpuwhy recording 1\nearlier")
    assert "no-such-program: command not found" in gpu.run("no-such-program", status=127).stderr
    assert gpu.recording.read_text().endswith("earlier")


@pytest.mark.parametrize(("mode", "status"), [(0o644, 126), (0o755, 127)])
def test_a_program_that_cannot_start_gives_only_the_error_and_spares_an_earlier_recording(gpu, mode, status):
    script = gpu.folder / "script"
    script.write_text("#!/absent/interpreter\n")
    script.chmod(mode)
    (error,) = gpu.run(script, status=status).stderr.splitlines()
    assert "cannot run" in error and not gpu.recording.exists()
    gpu.recording.write_text("gpuwhy recording 1\nearlier")
    gpu.run(script, status=status)
    assert gpu.recording.read_text().endswith("earlier")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["touch", "ran"], "after --"),
        (["--"], "after --"),
        (["--trace-all", "--duration", "1", "--", "touch", "ran"], "contradict"),
        (["--duration", "0", "--", "touch", "ran"], "above 0"),
        (["--gpu", "h9000", "--", "touch", "ran"], "h9000"),
        (["-o", "%x.gpuwhy", "--", "touch", "ran"], "%h for the host"),
        (["-o", "absent/a.gpuwhy", "--", "touch", "ran"], "cannot write"),
        (["-o", "fake_nvml.txt", "--", "touch", "ran"], "is not a recording"),
        (["--json", "absent/a.json", "--", "touch", "ran"], "cannot write"),
    ],
)
def test_bad_usage_is_refused_before_the_program_starts(gpu, words, message):
    assert message in gpuwhy("run", *words, status=2, env=gpu.env, cwd=gpu.folder).stderr
    assert not (gpu.folder / "ran").exists()


def test_two_runs_cannot_share_a_file(gpu):
    with gpu.running():
        gpu.wait_for_call("trace")
        assert "another gpuwhy is writing" in gpu.run("true", status=2).stderr


def test_each_run_gets_a_fresh_name(gpu):
    for _ in range(2):
        gpuwhy("run", "--", PROGRAM, "steps:1", env=gpu.env, cwd=gpu.folder)
    assert len(list(gpu.folder.glob("*.gpuwhy"))) == 2
