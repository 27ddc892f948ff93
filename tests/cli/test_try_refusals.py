"""Bad flags of `gpuwhy try`, and bad recipes, are refused before any program starts."""

import json

import pytest
from fake_nvml import NO_DRIVER, FakeNvml
from harness import BINARY, gpuwhy


def refusal(folder, *words, status=2):
    errors = gpuwhy(*words, env=FakeNvml(folder, NO_DRIVER).env, cwd=folder, status=status).stderr
    assert not (folder / "started").exists()
    return errors


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--only", "compil"], 2, 'unknown action "compil"'),
        (["--only", "tf32,pad_dimension"], 2, "pad_dimension takes an edit"),
        (["--only", "tf32", "--budget", "0"], 2, "--budget"),
        (["--only", "tf32", "-o", "train.py"], 2, "-o would replace train.py"),
        (["--only", "tf32", "--json", "train.py"], 2, "--json would replace train.py"),
        (["--only", "tf32", "--json", "gpuwhy.recipe.json"], 2, "both name"),
        (["--only", "tf32", "-o", "missing/recipe.json"], 2, "cannot write"),
        (["python"], 2, "must come after --"),
        ([], 3, "there is no GPU, so there is no plan to follow\n  name the actions to try"),
    ],
)
def test_bad_flags(tmp_path, flags, status, words):
    (tmp_path / "train.py").write_text("import torch")
    assert words in refusal(tmp_path, "try", *flags, "--", "touch", "started", status=status)
    assert (tmp_path / "train.py").read_text() == "import torch"


def test_commands_that_cannot_be_tried(tmp_path):
    assert "command not found" in refusal(tmp_path, "try", "--", "no-such-python", status=127)
    assert "put gpuwhy try inside it" in refusal(tmp_path, "try", "--", "srun", "python", "train.py")


def test_no_trial_runs_where_it_could_not_be_guarded(tmp_path):
    """A process has room for one tracer, and here a keeper stands for a debugger."""
    inner = [BINARY, "try", "--only", "tf32", "--", "touch", "started"]
    (tmp_path / "scratch").mkdir()
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0", **FakeNvml(tmp_path, NO_DRIVER).env}
    errors = gpuwhy("--helper", "keep", tmp_path / "scratch", *inner, env=env, cwd=tmp_path, status=3).stderr
    assert "a trial cannot be kept from changing your files here: ptrace: " in errors
    assert list(tmp_path.rglob("started")) == []


def with_actions(*actions):
    return json.dumps({"gpuwhy_recipe": 1, "actions": actions})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it is not JSON"),
        (with_actions()[:-1], "it is not JSON"),
        ("[]", 'no "gpuwhy_recipe" version'),
        ('{"gpuwhy_recipe": "1", "actions": []}', 'no "gpuwhy_recipe" version'),
        ('{"gpuwhy_recipe": 2, "actions": 0}', "has version 2, and this gpuwhy reads up to 1"),
        ('{"gpuwhy_recipe": 1}', 'no list of "actions"'),
        pytest.param("[" * 100_000, "nests deeper than 8", id="deep"),
        pytest.param(" " * 2_000_000, "is larger than 1.00 MB", id="large"),
        (with_actions("compile"), 'no name under "action"'),
        (with_actions({"action": "..os.system"}), 'unknown action "..os.system"'),
        (with_actions({"action": "larger_batch"}), "takes an edit"),
        (with_actions({"action": "tf32"}, {"action": "tf32"}), "tf32 is in it twice"),
        (with_actions({"action": "tf32", "code": "print(1)"}), 'more than "action" and "parameters"'),
        (with_actions({"action": "tf32", "parameters": []}), "are no object"),
        (with_actions({"action": "compile", "parameters": {"backend": "mine"}}), "it takes no parameters"),
        (with_actions({"action": "autocast", "parameters": {"dtype": "load"}}), '"bfloat16" or "float16"'),
        (with_actions({"action": "loader_workers"}), "from 1 to 1024"),
        (with_actions({"action": "loader_workers", "parameters": {"to": 10**6}}), "from 1 to 1024"),
        (with_actions({"action": "loader_workers", "parameters": {"to": 2.5}}), "a whole number"),
    ],
)
def test_bad_recipes(tmp_path, text, words):
    (tmp_path / "recipe.json").write_text(text)
    errors = refusal(tmp_path, "run", "--apply", "recipe.json", "--", "touch", "started")
    assert words in errors and "recipe.json" in errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_reaches_the_agent_however_it_was_saved(tmp_path, encoding):
    recipe = json.loads(with_actions({"action": "loader_workers", "parameters": {"to": 6}}, {"action": "tf32"}))
    (tmp_path / "recipe.json").write_bytes(json.dumps(recipe, indent=1).replace("\n", "\r\n").encode(encoding))
    run = gpuwhy("run", "--apply", "recipe.json", "--", "printenv", "GPUWHY_AGENT", cwd=tmp_path)
    assert json.loads(run.stdout)["actions"] == {"loader_workers": {"to": 6}, "tf32": {}}
