"""What the agent tells of real PyTorch. Its operators run on the CPU, and each launches a kernel on the fake GPU."""

import re

import pytest
from harness import gpuwhy_json
from pytest import approx
from pythons import TRAIN, WITH_PYTORCH, PythonGpu, python

LAYER_FLOPS = 2 * 64 * 32 * 96


@pytest.fixture
def gpu(tmp_path):
    return PythonGpu(tmp_path)


def matmul_flops(gpu):
    (matmuls,) = [each for each in gpu.first()["categories"] if each["name"] == "matmul"]
    return matmuls["flops"] / gpu.first()["steps"]


@pytest.mark.parametrize("version", WITH_PYTORCH)
def test_each_kernel_has_its_operator_shapes_module_pass_and_line(gpu, version):
    gpu.run(python(version), TRAIN)
    first = gpu.first()
    assert first["step_source"] == "optimizer steps" and first["steps"] >= 3
    assert all(site["file"] == str(TRAIN) for site in first["sites"] if site["time_ns"])
    assert gpu.per_step("flops", "up", TRAIN, stage="forward", module="Linear", instances=2) == 2 * LAYER_FLOPS
    # The model's input needs no gradient, and the sums for the biases add a little.
    assert gpu.per_step("flops", "up", TRAIN, stage="backward") == approx(3 * LAYER_FLOPS, rel=0.03)
    assert gpu.per_step("flops", "down", TRAIN, stage="backward") == approx(4 * LAYER_FLOPS, rel=0.03)
    assert gpu.per_step("bytes", "relu", TRAIN, stage="forward", module="Block") == 2 * 2 * 64 * 96 * 4
    assert {site["pass"] for site in gpu.sites("optimizer", TRAIN) if site["time_ns"]} == {"optimizer"}
    assert {site["pass"] for site in gpu.sites("loss", TRAIN) if site["time_ns"]} == {"forward", "backward"}
    matmuls = gpu.kernels()["sgemm_128x128"]
    assert matmuls["operator"] in ("aten::mm", "aten::addmm") and matmuls["evidence"] == "derived"
    assert matmuls["precision"] == "fp32" and set(re.findall(r"\d+", matmuls["shapes"])) == {"32", "64", "96"}

    narrowed = gpuwhy_json("report", gpu.recording, "--range", "model")["gpus"][0]
    assert narrowed["steps"] == first["steps"] and {site["pass"] for site in narrowed["sites"]} <= {"forward", None}


def test_labelled_steps_are_not_timed(gpu, latest):
    steps = gpu.run(
        latest,
        gpu.write("""
        import fake_device, train
        fake_device.start()
        print(len(train.train(*train.build(), fake_device.steps(10))))
    """),
    ).stdout
    assert 8 <= gpu.first()["steps"] <= 11 and int(steps) >= 13


def test_a_step_holds_all_its_accumulated_batches(gpu, latest):
    gpu.run(latest, TRAIN, "--accumulate", 5)
    assert gpu.first()["step_source"] == "optimizer steps"
    assert matmul_flops(gpu) == 5 * 11 * LAYER_FLOPS


def test_idle_time_is_on_the_line_that_takes_the_next_batch(gpu, latest):
    gpu.run(
        latest,
        gpu.write("""
        import time, fake_device, train
        row = train.Rows.__getitem__
        train.Rows.__getitem__ = lambda rows, index: time.sleep(0.002) or row(rows, index)
        fake_device.start()
        train.train(*train.build(), fake_device.steps(5))
    """),
    )
    assert gpu.per_step("idle_ns", "batch", TRAIN, module="DataLoader") >= 0.9 * 64 * 2e6
    finding = gpu.report()["findings"][0]
    assert (finding["id"], finding["where"]) == ("input_stall", "DataLoader")
    assert finding["sites"][0]["line"] == gpu.sites("batch", TRAIN)[0]["line"]


def test_work_on_shapes_that_no_labelled_step_had_is_an_estimate(gpu, latest):
    gpu.run(
        latest,
        gpu.write("""
        import fake_device, train
        fake_device.start()
        train.train(*train.build(), fake_device.steps(), rows=lambda step: 64 if fake_device.labelling() else 40)
    """),
    )
    assert gpu.kernels()["sgemm_128x128"]["evidence"] == "inferred"
    assert gpu.kernels()["sgemm_128x128"]["shapes"].startswith("about ")
    assert 0.55 < matmul_flops(gpu) / (11 * LAYER_FLOPS) < 0.9
    assert gpu.sites("up", TRAIN, stage="backward") and gpu.sites("down", TRAIN, stage="forward")


@pytest.mark.parametrize("reentrant", [False, True])
def test_recomputed_layers_keep_their_own_lines(gpu, latest, reentrant):
    gpu.run(
        latest,
        gpu.write(f"""
        import fake_device, torch, train
        from torch.utils.checkpoint import checkpoint
        fake_device.start()
        block, x = train.Block(), torch.ones(64, 32, requires_grad=True)
        optimizer = torch.optim.SGD(block.parameters())
        for _ in fake_device.steps():
            with fake_device.pytorch_kernels():
                checkpoint(block, x, use_reentrant={reentrant}).sum().backward()
                optimizer.step()
    """),
    )
    assert gpu.per_step("flops", "up", TRAIN, stage="backward") == approx(3 * LAYER_FLOPS, rel=0.03)


@pytest.mark.parametrize("version", WITH_PYTORCH)
def test_settings_lists_and_compiled_kernels_are_read(gpu, version):
    (gpu.folder / "site-packages").mkdir()
    (gpu.folder / "site-packages/triton_heuristics.py").write_text(
        "import fake_device\n\ndef run(name, *args, stream):\n    fake_device.launch(name, 100)\n"
    )
    gpu.run(
        python(version),
        gpu.write("""
        import sys, fake_device, torch
        sys.path.append("site-packages")
        import triton_heuristics
        fake_device.start()
        image, weight = torch.ones(2, 8, 32, 32), torch.nn.Parameter(torch.ones(16, 4, 3, 3))
        halves = [torch.ones(1000, 10, dtype=torch.bfloat16), torch.ones(500, 10, dtype=torch.bfloat16)]
        for _ in fake_device.steps():
            with fake_device.pytorch_kernels():
                torch.conv2d(image, weight, stride=2, padding=1, groups=2)  # convolution
                torch.cat(halves)  # list
            triton_heuristics.run("triton_poi_fused_add_0", halves[0], weight, 7, stream=0)  # compiled
    """),
    )
    assert gpu.per_step("flops", "convolution") == 2 * (2 * 16 * 16 * 16) * (4 * 3 * 3)
    assert gpu.per_step("bytes", "list") == 2 * 1500 * 10 * 2
    assert gpu.per_step("bytes", "compiled") == 1000 * 10 * 2 + 16 * 4 * 3 * 3 * 4


def test_a_captured_training_step_keeps_its_operators(gpu, latest):
    gpu.run(
        latest,
        gpu.write("""
        import time, fake_device, train
        fake_device.start()
        with fake_device.capture():
            train.train(*train.build(), range(1))
        for _ in fake_device.steps():
            fake_device.replay()
            time.sleep(0.002)
    """),
    )
    assert matmul_flops(gpu) == 11 * LAYER_FLOPS
    assert gpu.per_step("flops", "down", TRAIN, stage="backward") == approx(4 * LAYER_FLOPS, rel=0.03)


def test_pytorch_may_be_imported_after_cuda_has_started(gpu, latest):
    gpu.run(
        latest,
        gpu.write("""
        import time, fake_device
        fake_device.start()
        import train
        time.sleep(0.5)
        fake_device.wait_for_agent()
        train.train(*train.build(), fake_device.steps())
    """),
    )
    assert matmul_flops(gpu) == 11 * LAYER_FLOPS
