"""`cmake --install`, the manual page and the completions."""

import re
import shutil
import subprocess

import pytest
from harness import BUILD, SANITIZED, gpuwhy

COMMANDS = re.findall(r"^  ([a-z]+) {2,}", gpuwhy("--help").stdout.split("Examples:")[0], re.MULTILINE)
assert {"run", "report", "man"} <= set(COMMANDS)  # pytest would skip a test that has no cases


@pytest.mark.skipif(SANITIZED, reason="runs no C++ that other tests do not")
def test_the_installed_tree_works_after_a_move(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"], check=True, capture_output=True)
    tree = (tmp_path / "first").rename(tmp_path / "second")
    assert b"Fix first" in subprocess.check_output([tree / "bin/gpuwhy", "demo"])
    assert f"{tree}/bin/../lib/gpuwhy/libsimdjson" in subprocess.check_output(["ldd", tree / "bin/gpuwhy"], text=True)
    curl = subprocess.check_output(["ldd", tree / "lib/gpuwhy/libgpuwhy_curl.so"], text=True)
    assert f"{tree}/lib/gpuwhy/libcurl" in curl and f"{tree}/lib/gpuwhy/libssl" in curl
    (tree / "lib/gpuwhy/libgpuwhy_curl.so").unlink()
    fleet = subprocess.run([tree / "bin/gpuwhy", "fleet", "--prometheus=http://"], capture_output=True, text=True)
    assert fleet.returncode == 3 and "lib folder" in fleet.stderr
    for path in ("man/man1/gpuwhy.1", "bash-completion/completions/gpuwhy", "zsh/site-functions/_gpuwhy"):
        assert "report" in (tree / "share" / path).read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_examples_and_a_place_in_the_manual(command):
    assert f"gpuwhy {command}" in gpuwhy(command, "--help").stdout.split("Examples:")[1]
    assert f'.SS "\\&gpuwhy {command}"' in gpuwhy("man").stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rep", "report"), ("bench pe", "peak"), ("report trace.json --ker", "--kernels"), ("report tra", "")],
)
def test_bash_completes_commands_and_flags_and_leaves_files_to_the_shell(typed, offered):
    call = f'COMP_WORDS=(gpuwhy {typed}); COMP_CWORD={len(typed.split())}; _gpuwhy; echo "${{COMPREPLY[@]}}"'
    script = gpuwhy("completions", "bash").stdout + call
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
@pytest.mark.parametrize(
    ("typed", "offered"), [("rep", "report"), ("bench pe", "peak"), ("report --json trace.json --ker", "--kernels")]
)
def test_fish_completes_commands_and_flags(tmp_path, typed, offered):
    script = gpuwhy("completions", "fish").stdout + f"complete -C 'gpuwhy {typed}'"
    (tmp_path / "script.fish").write_text(script)
    result = subprocess.run(["fish", "--no-config", "script.fish"], capture_output=True, text=True, cwd=tmp_path)
    assert (result.stdout.split(), result.stderr) == ([offered], "")


def test_an_unknown_shell_is_refused():
    assert "bash, zsh or fish" in gpuwhy("completions", "csh", status=2).stderr
