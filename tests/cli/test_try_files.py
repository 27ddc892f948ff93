"""Under the keeper of a trial, a program sees its own changes to files, and nobody else does."""

import itertools
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from harness import BINARY
from pythons import PROGRAMS
from trials import contents


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "users"
    for parts in itertools.product("ab", repeat=2):
        made.joinpath(*parts).mkdir(parents=True)
        made.joinpath(*parts, "c").write_text("-".join(parts))
        made.joinpath(parts[0], "c").write_text(parts[0] * 9)
        made.joinpath(*parts, "é x").symlink_to("c")
    (made / "c").write_text("kept")
    (made / "é x").symlink_to("a/b")
    return made


@pytest.fixture
def keep(tmp_path, folder):
    """Runs a command in the folder as a trial is run, checks that nothing there changed, and gives its output."""

    def run(*command, env=None):
        scratch = tmp_path / f"scratch-{uuid.uuid4()}"
        scratch.mkdir()
        before = contents(folder)
        words = [BINARY, "--helper", "keep", scratch, *command]
        result = subprocess.run(words, cwd=folder, env={**os.environ, **(env or {})}, capture_output=True, text=True)
        shutil.rmtree(f"/dev/shm/{scratch.name}", ignore_errors=True)
        assert contents(folder) == before
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize("seed", range(25))
def test_a_program_sees_what_it_would_on_a_copy(tmp_path, folder, keep, seed):
    command = [sys.executable, "-S", PROGRAMS / "busy_with_files.py", str(seed)]
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True)
    expected = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=True).stdout
    assert keep(*command).splitlines() == expected.splitlines()


def test_so_do_the_programs_of_a_shell_script(tmp_path, folder, keep):
    script = """
        mv a runs && mkdir -p new/deep && cd new/deep && cat ../../runs/c && cd - >/dev/null
        echo more >> c; ln c hard; echo last >> hard; cat c; sed -i s/b/x/ b/c; cat b/c; touch b/a/c b; chmod 700 b
        printf '#!/bin/sh\\necho ran\\n' > new/tool; chmod +x new/tool; new/tool; echo out > /dev/stderr 2>/dev/null
        tar cf t.tar runs; rm -r runs; tar xf t.tar; cp -a b new/; exec 3< b/b/c; echo gone > /proc/self/fd/3
        for i in $(seq 3000); do : > new/a-name-that-is-long-enough-$i; done; ls new | wc -l; rm new/a-*
        cd new/deep; basename "$(dirname "$(env pwd)")"; cd ../..; find . | sort; cat b/b/c
    """
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True)
    expected = subprocess.run(["bash", "-ec", script], cwd=copy, capture_output=True, text=True, check=True)
    assert keep("bash", "-ec", script) == expected.stdout + expected.stderr


def test_reading_files_that_the_trial_has_not_changed_does_not_stop_it(keep):
    program = """if True:
        import os, resource
        def stops(name):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
            for _ in range(200):
                os.stat(name), open(name).close()
            return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before >= 200
        open("c", "a").write("!"); os.remove("a/c"); os.mkdir("new")
        print(stops("b/c"), stops("c"), open("c").read(), os.path.exists("a/c"))
        """
    assert keep(sys.executable, "-c", program) == "False True kept! False\n"


def test_a_changed_folder_keeps_its_name_and_sockets_and_shared_memory_work(folder, keep):
    name = f"/dev/shm/test-{uuid.uuid4()}"
    program = f"""if True:
        import os, socket, sqlite3
        os.makedirs("outputs/today"); os.chdir("outputs/today"); print(os.getcwd())
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind("door"); server.listen(); client.connect(server.getsockname())
        sqlite3.connect("../../runs.db").executescript("create table runs (loss); insert into runs values (1)")
        open("{name}", "w").write("x"); print(os.stat("{name}").st_dev == os.stat("/dev/shm").st_dev)
        """
    assert keep(sys.executable, "-c", program) == f"{folder}/outputs/today\nTrue\n"
    assert not Path(name).exists()


def test_only_a_folder_that_is_surely_a_cache_is_written_in_place(tmp_path, keep):
    for name in "models", "hub", "inductor":
        (tmp_path / name).mkdir()
    env = {"HF_HUB_CACHE": f"{tmp_path}/models", "TORCHINDUCTOR_CACHE_DIR": f"{tmp_path}/inductor"}
    script = "touch ../models/new ../inductor/new; mv c ../inductor; cat ../inductor/c"
    assert keep("sh", "-c", script, env=env) == "kept"
    assert sorted(os.listdir(tmp_path / "inductor")) == ["c", "new"] and os.listdir(tmp_path / "models") == []
    assert not (tmp_path / "inductor/c").is_symlink()


def test_a_trial_cannot_hand_its_work_to_a_scheduler(tmp_path, keep):
    srun = tmp_path / "srun"
    srun.write_text("#!/bin/sh\necho submitted\n")
    srun.chmod(0o755)
    output = keep("sh", "-c", f"{srun} python train.py")
    assert "a trial may not start" in output and "submitted" not in output
