"""The files that gpuwhy run writes besides its recording, on the fake GPU."""

import pytest
from fake_gpu import MATMUL, PROGRAM
from harness import DATA, gpuwhy, page_data


def test_the_page_beside_the_recording_has_counter_tracks(gpu):
    with gpu.running() as run:
        gpu.wait_for_call("rest")
    page = gpu.folder / "job.html"
    assert str(page) in run.errors
    tracks = {track["label"]: track["values"] for track in page_data(page)["gpus"][0]["timeline"]["tracks"]}
    assert max(filter(None, tracks["Tensor activity"])) == 80
    assert max(filter(None, tracks["Memory traffic"])) == pytest.approx(3000, rel=0.01)


@pytest.mark.parametrize("flag", ["--no-html", "--no-report"])
def test_the_page_can_be_declined(gpu, flag):
    gpu.run(PROGRAM, "steps:5", flags=[flag])
    assert not list(gpu.folder.glob("*.html"))


def test_the_default_page_replaces_no_file_of_the_users(gpu):
    (gpu.folder / "job.html").write_text("<!doctype html>my notes")
    assert "there is no page" in gpu.run(PROGRAM, "steps:5").stderr
    assert (gpu.folder / "job.html").read_text().endswith("my notes")


def test_every_form_takes_a_file_and_the_model_gives_mfu(gpu):
    files = ["--html", "rank%r.html", "--csv", "kernels.csv", "--markdown", "report.md"]
    result = gpu.run(PROGRAM, "steps:20", flags=[*files, "--parameters", "100M", "--tokens-per-step", "1000"])
    assert gpu.report()["gpus"][0]["throughput"]["mfu"] == pytest.approx(6e8 * 1000 / 0.01 / 989e12, rel=0.02)
    assert "MFU 6." in result.stderr
    for name in ("rank0.html", "kernels.csv", "report.md"):
        assert MATMUL in (gpu.folder / name).read_text()


def test_a_bad_model_is_refused_before_the_program_starts(gpu):
    result = gpu.run(PROGRAM, "say:started", flags=["--config", "missing.json"], status=2)
    assert result.stdout == ""


def test_two_runs_on_one_gpu_are_told_apart_by_their_files(gpu):
    for name in ("a.gpuwhy", "b.gpuwhy"):
        gpu.outputs = ["-o", name]
        gpu.run(PROGRAM, "steps:5")
    result = gpuwhy("report", "a.gpuwhy", "b.gpuwhy", cwd=gpu.folder)
    assert "a.gpuwhy GPU 0" in result.stdout and "b.gpuwhy GPU 0" in result.stdout
    assert "gpuwhy diff a.gpuwhy b.gpuwhy" in result.stderr


def test_the_folder_of_a_jobs_ranks_is_made(gpu):
    gpu.outputs = ["-o", "job/%r.gpuwhy"]
    gpu.run(PROGRAM, "steps:5")
    assert (gpu.folder / "job/0.gpuwhy").exists()


@pytest.mark.parametrize("flag", ["--json", "--csv", "--markdown", "--html"])
def test_an_output_replaces_only_an_earlier_one_of_its_form(gpu, flag):
    gpu.outputs = ["-o", gpu.recording]
    out = gpu.folder / "out"
    for text in ('{\n  "schema": 1,\n  "n_layer": 12\n}', "### My notes\n", "gpu,watts\n0,70\n"):
        out.write_text(text)
        result = gpu.run(PROGRAM, "say:started", flags=[flag, out], status=2)
        assert "would replace" in result.stderr and result.stdout == "" and out.read_text() == text
    out.write_text("")
    for _ in range(2):
        gpu.run(PROGRAM, "steps:5", flags=[flag, out])
    assert MATMUL in out.read_text()


@pytest.mark.parametrize("form", ["json", "csv", "markdown", "html"])
def test_an_output_of_the_first_release_is_replaced(gpu, form):
    gpu.outputs = ["-o", gpu.recording]
    (gpu.folder / "out").write_bytes((DATA / "outputs_0.1.0" / form).read_bytes())
    gpu.run(PROGRAM, "steps:5", flags=[f"--{form}", "out"])
    assert MATMUL in (gpu.folder / "out").read_text()


@pytest.mark.parametrize("flag", ["--json", "--markdown"])
@pytest.mark.parametrize("pattern", ["My notes\n{}", "{}\nMy notes\n"])
def test_an_earlier_output_with_notes_added_is_the_users(gpu, flag, pattern):
    gpu.outputs = ["-o", gpu.recording]
    (gpu.folder / "out").write_text(pattern.format(gpuwhy("report", DATA / "xid/dmesg.log", flag).stdout))
    assert "would replace" in gpu.run(PROGRAM, "say:started", flags=[flag, "out"], status=2).stderr


@pytest.mark.parametrize(
    "flags",
    [["-o", "x", "--json", "x"], ["-o", "x.html", "--html", "./x.html"], ["--json", "%r", "--csv", "0"]],
)
def test_two_outputs_cannot_share_a_file(gpu, flags):
    result = gpuwhy("run", *flags, "--", PROGRAM, "say:started", env=gpu.env, cwd=gpu.folder, status=2)
    assert "both name" in result.stderr and result.stdout == ""


def test_a_device_takes_several_outputs_and_the_default_page_yields_its_name(gpu):
    gpu.outputs = ["-o", gpu.recording, "--csv", "/dev/null", "--markdown", "/dev/null", "--json", "job.html"]
    assert "there is no page" in gpu.run(PROGRAM, "steps:5").stderr
    assert (gpu.folder / "job.html").read_text().startswith("{")
