"""What a release offered still works, and what it stored still opens whole. Additions pass.

Each folder of tests/release pins one release. To add the next, build it and run
`GPUWHY_PIN_RELEASE=NAME ./dev test -R test_release`. A folder that exists is never rewritten.
"""

import os
import shutil

import pytest
import surface_inputs
from fake_gpu import PROGRAM, FakeGpu
from harness import ROOT, gpuwhy, gpuwhy_json
from host_gpu import host_gpu
from small_job import slow_matmul, write_job
from surface import SURVEYS
from traces import H100

RELEASES = ROOT / "tests/release"
if new := os.environ.get("GPUWHY_PIN_RELEASE"):
    (RELEASES / new).mkdir(parents=True, exist_ok=True)


def hold_to_pin(release, name, lines):
    pin = release / f"{name}.txt"
    if release.name == new and not pin.exists():
        pin.write_text("".join(f"{line}\n" for line in sorted(lines)))
    pinned = pin.read_text().splitlines()
    assert pinned, f"{pin} is empty"
    if lost := [line for line in pinned if line not in lines]:
        pytest.fail(f"{name} has lost what release {release.name} had:\n" + "\n".join(lost), pytrace=False)


@pytest.mark.parametrize("survey", SURVEYS, ids=lambda survey: survey.__name__)
def test_what_was_released_is_still_there(survey, tmp_path):
    lines = set(survey(tmp_path))
    for release in RELEASES.iterdir():
        if release.name == new or (release / f"{survey.__name__}.txt").exists():
            hold_to_pin(release, survey.__name__, lines)


def store(stored, folder):
    """Has the binary write one file of each kind that it reads back."""
    stored.mkdir()
    gpu = FakeGpu(folder)
    shutil.copy(PROGRAM, folder / "train")
    gpu.run("./train", "mark", "steps:30", flags=["--trace-all"])
    shutil.copy(gpu.recording, stored / "run.gpuwhy")
    driver = surface_inputs.node(folder)
    gpuwhy("top", "--count", 5, "--interval", 0.2, "-o", stored / "top.gpuwhy", env=driver.env)
    env = host_gpu(folder, name="NVIDIA H200")
    gpuwhy("bench", "peak", env=env)
    shutil.copytree(folder / "data/gpuwhy", stored / "gpuwhy")
    layer = ["--config", surface_inputs.config(folder), "--batch", 2, "--seq-len", 24]
    (stored / "transformer.json").write_text(gpuwhy("bench", "transformer", *layer, "--json", env=env).stdout)


def figures(name, record, keys):
    for key in keys.split():
        if (value := record[key]) is not None:
            yield f"{name} {key} = {f'{value:.4g}' if isinstance(value, float) else value}"


def totals(stored, folder):
    for gpu in gpuwhy_json("report", stored / "run.gpuwhy")["gpus"]:
        yield from figures("run", gpu, "name events span_ns busy_ns steps window_ns flops")
        for kernel in gpu["kernels"]:
            yield from figures(f"run {kernel['name']}", kernel, "calls time_ns")
    for gpu in gpuwhy_json("report", stored / "top.gpuwhy")["gpus"]:
        keys = "readings duration_ns gpu_util sm_active tensor_active dram_active power_watts energy_joules"
        yield from figures(f"top GPU {gpu['index']}", gpu["telemetry"], keys)
    job = write_job(folder / "job.json", [[slow_matmul()]] * 3, gpu=H100 | {"name": "NVIDIA H200"})
    (gpu,) = gpuwhy_json("report", job, env={"XDG_DATA_HOME": str(stored)})["gpus"]
    yield from figures("bench peak", gpu, "attainable_tflops attainable_gbps")
    (gpu,) = gpuwhy_json("report", job, "--baseline", stored / "transformer.json")["gpus"]
    yield from figures("bench transformer", gpu["best_case"], "layer tokens tflops")


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_what_a_release_stored_opens_whole(release, tmp_path):
    if release.name == new and not (release / "stored").exists():
        store(release / "stored", tmp_path)
    hold_to_pin(release, "stored_totals", set(totals(release / "stored", tmp_path)))


def test_every_pin_has_a_survey():
    assert {pin.stem for pin in RELEASES.glob("*/*.txt")} == {"stored_totals", *(each.__name__ for each in SURVEYS)}
