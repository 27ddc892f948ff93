"""`gpuwhy try` from end to end, with PyTorch on the CPU. Steps sleep, so that a busy host changes no verdict."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from fake_nvml import NO_DRIVER, FakeNvml
from harness import BINARY, gpuwhy, wait_for
from pythons import PythonGpu, python
from trials import QUIET, attempt, contents, paste, run_plainly, write

# The older PyTorch starts in half the time.
TRAINING = """
import os, shutil, sys, time
import torch
from torch.utils.data import DataLoader

class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.04)
        return torch.full((4,), index % 7 / 7)

model = torch.nn.Linear(4, 4)
optimizer = torch.optim.Adam(model.parameters())
loader = DataLoader(Slow(), batch_size=2, shuffle=True)
"""
LOOP = """
for step, x in enumerate(loader):
    model(x).square().mean().backward()
    optimizer.step()
"""
HOUSEKEEPING = """
assert open("log.txt").read() == "old\\n" and sorted(os.listdir("checkpoints")) == ["last.pt"]
print("new", file=open("log.txt", "a"), flush=True)
os.rename("checkpoints/last.pt", "checkpoints/older.pt")
torch.save(model.state_dict(), "checkpoints/last.pt")
shutil.rmtree("results")
os.mkdir("today")
"""


@pytest.fixture
def interpreter():
    return python("3.11")


@pytest.fixture
def no_gpu(tmp_path):
    (tmp_path / "tmp").mkdir()
    return {**FakeNvml(tmp_path, NO_DRIVER).env, "TMPDIR": str(tmp_path / "tmp")}


@pytest.fixture
def housekeeper(tmp_path):
    script = write(tmp_path / "job/train.py", TRAINING + HOUSEKEEPING + LOOP)
    for name in "log.txt", "checkpoints/last.pt", "results/best.txt":
        write(script.parent / name, "old\n")
    return script


def verdicts(result):
    return {trial["actions"][-1]: trial["verdict"] for trial in result["trials"]}


def processes_in(folder):
    def is_there(process):
        try:
            return (process / "cwd").readlink().is_relative_to(folder)
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if is_there(process)]


def scratch_in(tmp_path):
    return list((tmp_path / "tmp").glob("gpuwhy-*"))


def test_a_slow_loader_is_sped_up_and_no_file_changes(tmp_path, housekeeper, interpreter, no_gpu):
    before = contents(housekeeper.parent)
    only = ["--only", "tf32,sdpa,loader_workers"]
    result, run = attempt(housekeeper, *only, command=[interpreter, "train.py"], env=no_gpu)
    assert contents(housekeeper.parent) == before and scratch_in(tmp_path) == [] == processes_in(tmp_path)
    assert verdicts(result) == {"tf32": "no_gain", "sdpa": "skipped", "loader_workers": "faster"}
    assert result["best"]["actions"] == ["loader_workers"] and result["best"]["speedup"] > 2
    assert result["baseline"]["step_ms"] > 80 and len(result["baseline"]["runs_ms"]) == 3
    assert result["trials"][2]["check"]["result"] == "same" and result["trials"][2]["predicted_saving"] is None
    assert run.stderr.index("cannot hold back") < run.stderr.index("timing the program")
    assert "no proof of convergence" in run.stdout and "sdpa: only a model of Transformers" in run.stdout
    assert (
        "# train.py, in the place of line 15:\nloader = DataLoader(Slow(), batch_size=2, shuffle=True, num_workers="
        in run.stdout
    )

    write(housekeeper, TRAINING + "print(loader.num_workers)")
    workers = f"{result['trials'][2]['parameters']['to']}\n"
    applied = ["run", "--apply", tmp_path / "job.recipe", "--", interpreter, housekeeper]
    assert gpuwhy(*applied, env=no_gpu, cwd=tmp_path).stdout == workers
    paste(result["best"]["edits"])
    assert run_plainly([interpreter, housekeeper], tmp_path) == workers


def test_workers_that_augment_with_other_random_numbers_are_similar(tmp_path, interpreter, no_gpu):
    augmented = TRAINING.replace("torch.full((4,), index % 7 / 7)", "1 + torch.rand(4) / 5")
    script = write(tmp_path / "job/train.py", augmented + LOOP)
    result, run = attempt(script, "--only", "loader_workers", command=[interpreter, script], env=no_gpu)
    assert (result["trials"][0]["verdict"], result["trials"][0]["check"]["result"]) == ("faster", "similar")
    assert "It draws other random numbers" in run.stdout


def test_a_faster_action_that_breaks_the_numbers_is_not_kept(tmp_path, interpreter, no_gpu):
    script = write(
        tmp_path / "job/infer.py",
        """
        import time, torch

        class Difference(torch.nn.Linear):
            def forward(self, x):
                far = super().forward(x + 1000)
                time.sleep(0.05 if far.dtype == torch.float32 else 0.01)
                return far - super().forward(torch.full_like(x, 1000))

        once, model = torch.nn.Linear(8, 8), Difference(8, 8)
        unused = torch.optim.SGD(model.parameters())
        with torch.no_grad():
            x = once(torch.rand(4, 8))
            for _ in range(40):
                model(x)
        """,
    )
    result, run = attempt(script, "--only", "autocast", command=[interpreter, script], env=no_gpu)
    (trial,) = result["trials"]
    assert (trial["verdict"], trial["check"]["quantity"]) == ("differs", "output") and trial["saving"] > 0.5
    assert result["best"]["actions"] == [] and result["best"]["speedup"] == 1
    assert "autocast: its output is" in run.stdout and "a call of the model at infer.py:14" in run.stdout
    assert json.loads((tmp_path / "job.recipe").read_text())["actions"] == []


def test_a_trial_that_crashes_hangs_or_runs_out_of_memory_is_a_row(tmp_path, interpreter, no_gpu):
    trouble = """\
    if loader.num_workers:
        raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 9 GiB")
    if optimizer.param_groups[0]["fused"]:
        raise ValueError("no \\x1b[31mluck\\nand more")
    if torch.get_float32_matmul_precision() == "high":
        os.system("setsid sleep 1000 &")
        time.sleep(1000)
    """
    script = write(tmp_path / "job/train.py", TRAINING + LOOP + trouble.rstrip(" "))
    result, run = attempt(
        script, "--only", "loader_workers,fused_optimizer,tf32", command=[interpreter, script], env=no_gpu
    )
    assert [(trial["verdict"], trial["cause"]) for trial in result["trials"]] == [
        ("failed", "out_of_memory"),
        ("failed", "crashed"),
        ("failed", "hung"),
    ]
    assert result["trials"][1]["reason"] == "ValueError: no \x1b[31mluck" and "\x1b" not in run.stdout + run.stderr
    assert processes_in(tmp_path) == [] and "nothing was kept" in run.stdout


def test_two_ranks_take_the_same_actions_and_stop_at_the_same_step(tmp_path, interpreter, no_gpu):
    ranks = """
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(model)
"""
    script = write(tmp_path / "job/train.py", TRAINING + ranks + LOOP)
    launcher = [interpreter, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    command = [*launcher, "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", script]
    result, _ = attempt(script, "--only", "loader_workers", command=command, env={**no_gpu, "GLOO_SOCKET_IFNAME": "lo"})
    (trial,) = result["trials"]
    # A step waits for the slower rank, so it is faster only if both have workers.
    assert trial["verdict"] == "faster" and trial["saving"] > 0.4 and trial["check"]["result"] == "same"
    assert result["baseline"]["ranks"] == 2 and trial["steps_by_rank"][0] == trial["steps_by_rank"][1] > 8
    assert processes_in(tmp_path) == []


def start(script, interpreter, env):
    words = [BINARY, "try", "--only", "loader_workers,tf32", "--", interpreter, script]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(words, cwd=script.parent, env={**os.environ, **QUIET, **env}, text=True, **pipes)


@pytest.mark.parametrize("victims", ["try", "try and its keeper"])
def test_kill_9_leaves_the_files_as_they_were_and_no_process(tmp_path, housekeeper, interpreter, no_gpu, victims):
    before = contents(housekeeper.parent)
    process = start(housekeeper, interpreter, no_gpu)
    (made,) = wait_for(lambda: list((tmp_path / "tmp").glob("gpuwhy-*/*/today")))
    if victims != "try":
        (keeper,) = processes_in(made.parents[1])
        os.kill(process.pid, signal.SIGSTOP)
        os.kill(keeper, signal.SIGKILL)
    process.kill()
    process.communicate()
    wait_for(lambda: processes_in(tmp_path) == [])
    assert contents(housekeeper.parent) == before
    if victims == "try":
        assert scratch_in(tmp_path) == []
    shutil.rmtree(f"/dev/shm/{made.parents[1].name}", ignore_errors=True)


def test_ctrl_c_gives_the_results_so_far(tmp_path, interpreter, no_gpu):
    process = start(write(tmp_path / "job/train.py", TRAINING + LOOP), interpreter, no_gpu)
    assert any("+ tf32" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate(timeout=60)
    assert process.returncode == 0 and processes_in(tmp_path) == [] == scratch_in(tmp_path)
    assert "times as fast" in output and "tf32: gpuwhy was interrupted" in output
    assert "gpuwhy run --apply gpuwhy.recipe.json --" in output and (tmp_path / "job/gpuwhy.recipe.json").exists()


def test_on_a_gpu_the_plan_chooses_and_its_prediction_stands_beside_the_result(tmp_path, interpreter):
    script = write(
        tmp_path / "job/train.py",
        """
        import time, fake_device, torch

        class Slow(torch.utils.data.Dataset):
            def __len__(self):
                return 100_000

            def __getitem__(self, index):
                time.sleep(0.08)
                return torch.ones(4)

        fake_device.start()
        model = torch.nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters())
        for x in torch.utils.data.DataLoader(Slow()):
            model(x).sum().backward()
            fake_device.launch("solver", 30_000)
            time.sleep(0.03)
            optimizer.step()
        """,
    )
    result, run = attempt(script, "--keep-precision", command=[interpreter, script], env=PythonGpu(tmp_path).env)
    first = result["trials"][0]
    assert (first["actions"], first["verdict"]) == (["loader_workers"], "faster")
    assert first["predicted_saving"] == pytest.approx(first["saving"], abs=0.25)
    assert run.stderr.count("for its plan") >= 2 and result["plan"] is not None

    paste(result["best"]["edits"])
    result, run = attempt(script, command=[interpreter, script], env=PythonGpu(tmp_path).env)
    assert result["best"]["actions"] == [] and "this job is already tuned" in run.stdout


def test_trackers_and_the_hub_are_switched_off(tmp_path, latest, no_gpu):
    write(tmp_path / "job/wandb.py", "def init(**options): return options['mode']")
    write(
        tmp_path / "job/mlflow.py",
        """
        def set_tracking_uri(uri): return uri
        class MlflowClient:
            def __init__(self, tracking_uri=None): self.uri = tracking_uri
        """,
    )
    script = write(
        tmp_path / "job/train.py",
        """
        import os, mlflow, wandb
        from huggingface_hub import HfApi, create_repo

        print(os.environ["WANDB_MODE"], wandb.init(mode="online"), create_repo("me/model").repo_id)
        print(mlflow.set_tracking_uri("https://ours"), mlflow.MlflowClient("https://ours").uri)
        HfApi().upload_folder(repo_id="me/model", folder_path=".", run_as_future=True).result()
        raise SystemExit("that is all")
        """,
    )
    env = {**QUIET, **no_gpu, "WANDB_MODE": "online"}
    errors = gpuwhy("try", "--only", "tf32", "--", latest, script, env=env, cwd=tmp_path, status=2).stderr
    assert "the program fails as it is: it exited with status 1: that is all" in errors
    assert "disabled disabled me/model\n    file:mlruns file:mlruns\n" in errors


@pytest.mark.parametrize(
    ("flags", "program", "words"),
    [
        ([], "print('hello')", "no Python that gpuwhy could enter imported PyTorch"),
        ([], TRAINING + LOOP + "    if step == 5: break", "the program ended after 6 steps\n  let it run at least 8"),
        ([], "import torch; 1 / 0", "the program fails as it is: ZeroDivisionError: division by zero"),
        (["--budget", "1"], "import time; time.sleep(100)", "the budget of 1 s ran out before the program was timed"),
    ],
)
def test_a_program_that_cannot_be_timed_gets_the_reason(tmp_path, interpreter, no_gpu, flags, program, words):
    command = ["try", "--only", "tf32", *flags, "--", interpreter, "-c", program]
    assert words in gpuwhy(*command, env=no_gpu, cwd=tmp_path, status=2).stderr
    assert scratch_in(tmp_path) == [] and not (tmp_path / "gpuwhy.recipe.json").exists()
