"""What every output file and standard output have in common: a failure costs nothing, and leaves nothing."""

import os
import resource
import signal
import stat
import subprocess

import pytest
from fake_gpu import MATMUL, PROGRAM
from harness import BINARY, gpuwhy
from host_gpu import host_gpu
from small_job import fast_matmul, write_job

WRITERS = {
    "page": ["report", "trace.json", "--html"],
    "timeline": ["report", "trace.json", "--perfetto"],
    "diff": ["diff", "trace.json", "trace.json", "--html"],
}


@pytest.fixture
def folder(tmp_path):
    write_job(tmp_path / "trace.json", [[fast_matmul()]] * 4)
    return tmp_path


def start(folder, *args, size_limit=None, env=None, **streams):
    def limit():
        if size_limit is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen([BINARY, *args], cwd=folder, preexec_fn=limit, env=os.environ | (env or {}), **streams)


def finish(folder, *args, **options):
    process = start(folder, *args, **options)
    errors = process.communicate(timeout=300)[1].decode()
    return process.returncode, errors


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["kept/out", "link", "link_to_link", "hard_link", "dangling", "new"])
def test_a_failed_write_changes_nothing(folder, writer, name):
    (folder / "kept").mkdir()
    gpuwhy(*WRITERS[writer], "kept/out", cwd=folder)
    (folder / "kept/link").symlink_to("out")
    (folder / "link").symlink_to("kept/out")
    (folder / "link_to_link").symlink_to(folder / "kept/link")
    (folder / "dangling").symlink_to("kept/absent")
    os.link(folder / "kept/out", folder / "hard_link")
    before = contents(folder)
    status, errors = finish(folder, *WRITERS[writer], name, size_limit=100)
    assert status == 2 and f"cannot write {name}: File too large" in errors
    assert contents(folder) == before


@pytest.mark.parametrize("mode", [0o400, 0o640, 0o777])
def test_a_link_stays_a_link_and_its_file_keeps_mode_and_owner(folder, mode):
    page, link = folder / "kept/page.html", folder / "latest.html"
    page.parent.mkdir()
    link.symlink_to("kept/page.html")
    gpuwhy(*WRITERS["diff"], link, cwd=folder)
    assert page.stat().st_mode == (folder / "trace.json").stat().st_mode
    if os.getuid() == 0:
        os.chown(page, 1234, 5678)
    page.chmod(mode)
    before, text = page.stat(), page.read_text()
    gpuwhy(*WRITERS["page"], link, cwd=folder)
    assert link.is_symlink() and page.read_text() != text
    assert (stat.S_IMODE(page.stat().st_mode), page.stat().st_uid, page.stat().st_gid) == (mode, *before[4:6])


def test_the_longest_name_can_be_written_and_a_loop_of_links_cannot(folder):
    gpuwhy(*WRITERS["page"], "x" * 255, cwd=folder)
    (folder / "loop").symlink_to("loop")
    assert "cannot write loop" in gpuwhy(*WRITERS["page"], "loop", cwd=folder, status=2).stderr


def test_a_strangers_page_is_replaced_with_a_warning_and_other_files_not_through_a_link(folder):
    (folder / "index.html").write_text("mine")
    assert "did not write" in gpuwhy(*WRITERS["page"], "index.html", cwd=folder).stderr
    assert "did not write" not in gpuwhy(*WRITERS["page"], "index.html", cwd=folder).stderr
    (folder / "latest.html").symlink_to("trace.json")
    assert "would replace" in gpuwhy(*WRITERS["page"], "latest.html", cwd=folder, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_write_leaves_one_whole_page(folder, number):
    (folder / "out").mkdir()
    gpuwhy(*WRITERS["page"], "out/page.html", cwd=folder)
    before = contents(folder / "out")
    process = start(folder, *WRITERS["page"], "out/page.html")

    def is_writing():
        try:
            return any(
                f"{folder}/out/" in (name := os.readlink(each)) and not name.endswith("page.html")
                for each in os.scandir(f"/proc/{process.pid}/fd")
            )
        except OSError:
            return False

    while process.poll() is None and not is_writing():
        pass
    process.send_signal(number)
    process.communicate()
    assert process.returncode in (0, -number) and contents(folder / "out") == before


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link", "redirected"])
def test_a_file_sent_to_stdout_is_whole_and_alone(folder, writer, name):
    report = gpuwhy(*WRITERS[writer], "plain", cwd=folder).stdout
    (folder / "link").symlink_to("/dev/stdout")
    with (folder / "redirected").open("w") as out:
        status, errors = finish(folder, *WRITERS[writer], name, stdout=out)
    assert status == 0 and report in errors
    assert (folder / "redirected").read_text() == (folder / "plain").read_text()


def test_stdout_may_be_a_pipe_or_be_appended_to(folder):
    page = gpuwhy(*WRITERS["page"], "/dev/stdout", cwd=folder).stdout
    assert page.lower().startswith("<!doctype") and page.rstrip().endswith("</html>")
    (folder / "log").write_text("earlier\n")
    with (folder / "log").open("a") as out:
        assert finish(folder, *WRITERS["page"], "/dev/stdout", stdout=out)[0] == 0
    assert (folder / "log").read_text() == "earlier\n" + page


@pytest.mark.parametrize(
    "command",
    [
        "report trace.json --json --html /dev/stdout",
        "report trace.json --perfetto /dev/fd/1 --html /dev/stdout",
        "diff trace.json trace.json --markdown --html /dev/stdout",
        "bench peak --json --html /dev/stdout",
        "run --json /dev/stdout --html /dev/stdout -- true",
        "try -o /dev/stdout --json /dev/stdout -- true",
        "top --json -o /dev/stdout",
    ],
)
def test_two_results_cannot_share_stdout(folder, command):
    result = gpuwhy(*command.split(), cwd=folder, status=2)
    assert result.stdout == "" and ("both name" in result.stderr or "goes there too" in result.stderr)


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "--version",
        "help bench peak",
        "report trace.json --csv",
        "report trace.json --html /dev/stdout",
        "mfu --parameters 8B",
        "gemm 64 64 64 --gpu h200",
        "completions bash",
        "man",
        "doctor",
        "top --once",
    ],
)
def test_a_failed_write_to_stdout_exits_2(folder, gpu, command):
    for path, size_limit in [("/dev/full", None), (folder / "limited", 5)]:
        with open(path, "w") as out:
            status, errors = finish(folder, *command.split(), stdout=out, size_limit=size_limit, env=gpu.env)
        assert status == 2 and "cannot write" in errors


@pytest.mark.parametrize("command", [WRITERS["page"], WRITERS["diff"], ["bench", "lessons", "spin", "--html"]])
def test_the_page_is_written_though_stdout_is_full(folder, command):
    with open("/dev/full", "w") as out:
        assert finish(folder, *command, "page.html", stdout=out, env=host_gpu(folder))[0] == 2
    assert (folder / "page.html").read_text().rstrip().endswith("</html>")


def test_run_keeps_an_earlier_page_behind_a_link(gpu):
    gpu.run(PROGRAM, "steps:5")
    page = (gpu.folder / "job.html").read_bytes()
    (gpu.folder / "latest.html").symlink_to("job.html")
    command = ["run", "-o", "job.gpuwhy", "--html", "latest.html", "--", PROGRAM, "steps:5"]
    status, errors = finish(gpu.folder, *command, size_limit=len(page) // 2, env=gpu.env)
    assert status == 0 and "latest.html was not written" in errors
    assert (gpu.folder / "job.html").read_bytes() == page


def test_a_file_of_run_has_stdout_alone_and_the_program_prints_to_stderr(gpu):
    result = gpu.run(PROGRAM, "say:started", "steps:5", flags=["--html", "/dev/stdout", "--no-report"])
    assert result.stdout.lower().startswith("<!doctype") and result.stdout.rstrip().endswith("</html>")
    assert "started" in result.stderr


def test_a_recording_may_go_into_a_pipe(gpu):
    process = start(gpu.folder, "run", "-o", "/dev/stdout", "--", PROGRAM, "say:started", "steps:5", env=gpu.env)
    recording, errors = process.communicate(timeout=120)
    assert b"there is no report" in errors and MATMUL in gpuwhy("report", "-", "--json", stdin=recording).stdout
