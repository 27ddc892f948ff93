"""Runs `gpuwhy try` and the agent on PyTorch programs, with no GPU."""

import json
import os
import socket
import subprocess
import textwrap
import threading
import uuid

from harness import BUILD, gpuwhy

AGENT = BUILD / "lib/gpuwhy/python"
QUIET = {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "COLUMNS": "120"}
PARAMETERS = {"autocast": {"dtype": "bfloat16"}, "loader_workers": {"to": 2}}


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def contents(folder):
    """Everything about the files under a folder that a person could notice."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            path.lstat().st_mtime_ns,
            os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None,
        )
        for path in [folder, *folder.rglob("*")]
    }


def recipe(path, *names):
    actions = [{"action": name, "parameters": PARAMETERS.get(name, {})} for name in names]
    path.write_text(json.dumps({"gpuwhy_recipe": 1, "actions": actions}))
    return path


def attempt(script, *flags, command, env=None, **options):
    """The JSON and the text of `try` in the script's folder. Its outputs go beside that folder."""
    result = script.parent.with_suffix(".json")
    outputs = ["--json", result, "-o", script.parent.with_suffix(".recipe")]
    run = gpuwhy("try", *outputs, *flags, "--", *command, cwd=script.parent, env={**QUIET, **(env or {})}, **options)
    return json.loads(result.read_text()), run


def paste(edits):
    for edit in reversed(edits):
        assert not edit["request"]
        with open(edit["file"]) as file:
            lines = file.read().split("\n")
        start = edit["line"] - bool(edit["removed"])
        assert lines[start : start + len(edit["removed"])] == edit["removed"]
        lines[start : start + len(edit["removed"])] = edit["added"]
        with open(edit["file"], "w") as file:
            file.write("\n".join(lines))


def run_plainly(command, folder, env=None):
    run = subprocess.run(
        command, cwd=folder, env={**os.environ, **QUIET, **(env or {})}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def with_agent(command, folder, names, env=None):
    """One whole run, where `try` would take four. Gives what the program printed and all that its agent reported."""
    address, reported = f"test-{uuid.uuid4()}", {}

    def listen(connection):
        for line in connection.makefile():
            reported.update(report := json.loads(line))
            if report.get("waits"):
                connection.sendall(b"1\n")

    def serve():
        while True:
            try:
                listeners.append(threading.Thread(target=listen, args=server.accept()[:1], daemon=True))
            except OSError:
                return
            listeners[-1].start()

    actions = {name: PARAMETERS.get(name, {}) for name in names}
    settings = {"actions": actions, "socket": address, "other_seeds": False, "calls_are_steps": False}
    listeners = []
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("\0" + address)
        server.listen()
        threading.Thread(target=serve, daemon=True).start()
        variables = {"PYTHONPATH": str(AGENT), "GPUWHY_AGENT": json.dumps(settings), **(env or {})}
        output = run_plainly(command, folder, variables)
        server.shutdown(socket.SHUT_RDWR)
    listeners[0].join(60)
    return output, reported
