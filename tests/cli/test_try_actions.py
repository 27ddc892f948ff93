"""Each automatic action has its effect from outside, and the lines that are printed for it have the same."""

import json
import re
import shutil

import pytest
from harness import ROOT, gpuwhy
from pythons import PROGRAMS, WITH_PYTORCH, python
from trials import AGENT, QUIET, paste, recipe, run_plainly, with_agent, write

ACTIONS = {
    "plain": "autocast compile tf32 channels_last fused_optimizer pin_memory loader_workers no_anomaly_mode "
    "keep_allocator_cache",
    "hugging": "sdpa kv_cache static_cache grouped_experts no_checkpointing autocast fused_optimizer loader_workers",
    "lit": "autocast no_anomaly_mode channels_last loader_workers fused_optimizer",
}
CASES = [(program, action) for program, names in ACTIONS.items() for action in names.split()]


def last_json(output):
    return json.loads(output.splitlines()[-1])


@pytest.fixture(scope="module")
def effects(tmp_path_factory):
    """Of a program as it is, under the agent, and with the agent's lines pasted in."""
    known = {}

    def of(program):
        if program not in known:
            folder = tmp_path_factory.mktemp(program)
            command = [python(WITH_PYTORCH[-1]), shutil.copy(PROGRAMS / f"untuned/{program}.py", folder)]
            env = {"SAVED": str(folder / "saved.pt")}
            before = run_plainly(command, folder, env)
            applied, reported = with_agent(command, folder, ACTIONS[program].split(), env)
            assert reported["unchanged"] == {}
            paste(reported["edits"])
            known[program] = [
                last_json(each)["effects"] for each in (before, applied, run_plainly(command, folder, env))
            ]
        return known[program]

    return of


@pytest.mark.parametrize(("program", "action"), CASES)
def test_an_action_and_its_lines_have_its_effect(effects, program, action):
    assert [bool(each[action]) for each in effects(program)] == [False, True, True]


def test_cuda_graphs_compiles_for_replay_and_reaches_a_model_that_is_compiled_already(tmp_path, latest):
    script = write(
        tmp_path / "graphs.py",
        """
        import torch, torch._inductor.config
        from gpuwhy_agent import actions, program

        class Net(torch.nn.Linear):
            def forward(self, x):
                return x

            def compile(self, mode):
                print(mode)

        (action,) = actions.load({"compile": {}, "cuda_graphs": {}}, aloud=False)
        compiled = torch.compile(Net(1, 1))
        for module in Net(1, 1), compiled:
            model = program.Model(module, lambda module: ())
            model.device = torch.device("cuda")
            action.on_model(model)
            print(torch._inductor.config.triton.cudagraphs, action.edits[-1].text.splitlines()[-1])
        """,
    )
    assert run_plainly([latest, script], tmp_path, {"PYTHONPATH": str(AGENT)}).splitlines() == [
        "reduce-overhead",
        'False model.compile(mode="reduce-overhead")',
        'True , mode="reduce-overhead"',
    ]


def test_the_catalogue_the_files_the_tests_and_the_docs_name_the_same_actions():
    refusal = gpuwhy("try", "--only", "nothing", "--", "true", status=2).stderr
    automatic = set(refusal.partition("the automatic actions are ")[2].strip().split(", "))
    files = {path.stem for path in (ROOT / "src/agent/gpuwhy_agent/actions").glob("[a-z]*.py")}
    assert len(automatic) == 15 and automatic == files == {action for _, action in CASES} | {"cuda_graphs"}
    assert automatic <= set(re.findall(r"^\| `(\w+)` ", (ROOT / "docs/try.md").read_text(), re.MULTILINE))


@pytest.mark.parametrize("version", WITH_PYTORCH)
def test_a_recipe_is_applied_and_what_the_program_saves_needs_no_agent(tmp_path, version):
    names = ACTIONS["plain"].replace("compile ", "").split()
    saved, script = tmp_path / "saved.pt", PROGRAMS / "untuned/plain.py"
    applied = recipe(tmp_path / "recipe.json", *names, "sdpa")
    env = {**QUIET, "SAVED": str(saved)}
    run = gpuwhy("run", "--apply", applied, "--", python(version), script, cwd=tmp_path, env=env)
    printed = last_json(run.stdout)
    assert {name for name, holds in printed["effects"].items() if holds} == set(names)
    assert printed["keys"] == ["first.weight", "first.bias", "last.weight", "last.bias"]
    assert sorted(re.findall(r"^gpuwhy: applied (\w+)$", run.stderr, re.MULTILINE)) == sorted(names)
    assert run.stderr.count("gpuwhy: sdpa changed nothing: only a model of Transformers") == 1
    assert b"gpuwhy" not in saved.read_bytes()


def test_actions_that_find_nothing_to_change_say_why(tmp_path, latest):
    script = write(
        tmp_path / "tuned.py",
        """
        import torch

        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self):
                return iter(torch.ones(8, 4, dtype=torch.bfloat16))

        model = torch.nn.Linear(4, 4).bfloat16()
        optimizer = torch.optim.RMSprop(model.parameters())
        torch.cuda.empty_cache()
        for x in torch.utils.data.DataLoader(Stream()):
            model(x).sum().backward()
            optimizer.step()
        """,
    )
    reasons = {
        "autocast": "not in FP32",
        "tf32": "not in FP32",
        "cuda_graphs": "not on a GPU",
        "channels_last": "no 2-D or 3-D convolution",
        "fused_optimizer": "RMSprop has no fused form",
        "sdpa": "takes an edit",
        "loader_workers": "IterableDataset",
        "pin_memory": "no GPU",
        "static_cache": "was not called",
        "kv_cache": "was not called",
        "grouped_experts": "loop over experts",
        "no_checkpointing": "gradient checkpointing on",
        "no_anomaly_mode": "is not on",
        "keep_allocator_cache": "more than once",
    }
    _, reported = with_agent([latest, script], tmp_path, reasons)
    assert [name for name, words in reasons.items() if words not in reported["unchanged"][name]] == []
    assert reported["edits"] == []


@pytest.mark.parametrize("version", WITH_PYTORCH)
def test_lines_go_only_where_they_are_sure_to_work(tmp_path, version):
    script = write(
        tmp_path / "odd.py",
        """
        import copy, types
        from torch import nn, ones, optim

        class Wrapper(nn.Module):
            def __init__(self, inner):
                super().__init__()
                self.inner = inner
                self.inner(ones(1, 2, 4, 4))

            def forward(self, x):
                return self.inner(x)

        with open(__file__) as file:
            été = Wrapper(nn.Conv2d(2, 2, 3))  # wrapped
        twin = copy.deepcopy(été)
        held = types.SimpleNamespace(net=nn.Conv2d(2, 2, 3))
        if file: inline = nn.ConvTranspose2d(2, 2, 3)
        options = {"lr": 0.1}
        first = optim.Adam(été.parameters(), **options)
        second = optim.SGD(p for p in twin.parameters())
        for _ in range(5):
            sum(model(ones(1, 2, 4, 4)).sum() for model in (été, twin, held.net, inline)).backward()
            first.step(), second.step()
        """,
    )
    _, reported = with_agent([python(version), script], tmp_path, ["channels_last", "fused_optimizer"])
    lines, *requests = reported["edits"]
    assert (lines["line"], lines["removed"]) == (14, [])
    assert lines["added"] == ["    import torch", "    été.to(memory_format=torch.channels_last)"]
    assert [(each["line"], each["request"].split("\n")[0]) for each in requests] == [
        (0, "Once the Wrapper is built, with model as its name:"),
        (16, "Once the Conv2d is built, with model as its name:"),
        (17, "Once the ConvTranspose2d is built, with model as its name:"),
        (19, "Pass fused=True to Adam()."),
        (20, "Pass fused=True to SGD()."),
    ]


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    write(tmp_path / "site/sitecustomize.py", "MARK = 'theirs'")
    check = "import sitecustomize, sys; print(sitecustomize.MARK, 'gpuwhy_agent' in sys.modules)"
    applied = recipe(tmp_path / "recipe.json", "tf32")
    for version in "3.9", "3.14":
        env = {"PYTHONPATH": str(tmp_path / "site")}
        run = gpuwhy("run", "--apply", applied, "--", python(version), "-c", check, cwd=tmp_path, env=env)
        assert run.stdout == "theirs True\n"
