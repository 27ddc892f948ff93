"""The shape of the source tree, as docs/architecture.md describes it."""

import collections
import re

from harness import ROOT

SRC = ROOT / "src"
# What each layer may include, besides itself.
ALLOWED = {
    "base": set(),
    "model": {"base"},
    "record": {"base", "model"},
    "import": {"base", "model", "record"},
    "capture": {"base", "model", "record"},
    "inject": {"base", "model", "record", "capture"},
    "bench": {"base", "model", "capture"},
    "analysis": {"base", "model"},
    "present": {"base", "model", "analysis"},
    "agent": {"capture"},
    "cli": {"base", "model", "record", "import", "capture", "bench", "analysis", "present"},
}
# The same for the folders of analysis/. Each may also include what those that it names may.
STAGES = {
    "kernels": set(),
    "calculators": set(),
    "cost": {"kernels", "calculators"},
    "timeline": {"kernels"},
    "counters": {"kernels"},
    "collectives": {"cost", "timeline"},
    "account": {"collectives", "cost", "timeline", "counters", "report.hpp"},
    "job": {"account"},
    "where": {"account"},
    "load": set(),
    "findings": {"job", "load"},
    "plan": {"findings"},
    "trials": {"findings"},
    "compare": {"account", "load"},
    "fleet": {"load"},
}
PYTORCH_NAME = re.compile(r'"(aten::|autograd::|Optimizer\.|ProfilerStep|nn\.Module|dataloader|\.py\()')
VENDOR_HEADER = re.compile(r"^#include <(nvml|cuda|cupti|cublas|nvtx)", re.MULTILINE)


def sources(*suffixes):
    return [(path, path.read_text()) for path in sorted(SRC.rglob("*")) if path.suffix in suffixes]


def layer_of(path):
    return path.relative_to(SRC).parts[0]


def test_dependencies_point_one_way():
    assert {path.name for path in SRC.iterdir()} <= set(ALLOWED)
    wrong = [
        f"{path.relative_to(ROOT)} includes {included}/"
        for path, text in sources(".cpp", ".hpp", ".cu", ".cuh")
        for included in re.findall(r'^#include "([^/"]+)/', text, re.MULTILINE)
        if included not in ALLOWED[layer_of(path)] | {layer_of(path)}
    ]
    assert wrong == []


def below(stage):
    return {stage}.union(*map(below, STAGES.get(stage, ())))


def test_the_stages_of_analysis_point_one_way():
    loose = {"CMakeLists.txt", "analyze.cpp", "analyze.hpp", "report.hpp"}
    assert {path.name for path in (SRC / "analysis").iterdir()} == set(STAGES) | loose
    includes = [
        (path.relative_to(SRC / "analysis"), included)
        for path, text in sources(".cpp", ".hpp")
        if layer_of(path) == "analysis" and path.name not in loose
        for included in re.findall(r'^#include "analysis/([^/"]+)', text, re.MULTILINE)
    ]
    assert {path.parts[0] for path, _ in includes} == set(STAGES)
    assert [f"{path} includes {included}" for path, included in includes if included not in below(path.parts[0])] == []


def test_each_cause_has_a_rule_in_the_file_of_its_name_and_a_row_in_the_docs():
    causes = set(re.findall(r"\bCAUSE\((\w+)\)", (SRC / "analysis/findings/causes.hpp").read_text()))
    assert {path.stem for path in (SRC / "analysis/findings/rules").iterdir()} == causes
    assert causes <= set(re.findall(r"^\| `(\w+)` ", (ROOT / "docs/findings.md").read_text(), re.MULTILINE))


def test_each_action_is_in_the_docs():
    rows = re.findall(r"^    \{(\w+), ", (SRC / "analysis/findings/catalogue.cpp").read_text(), re.MULTILINE)
    assert len(rows) > 40
    docs = (ROOT / "docs/findings.md").read_text() + (ROOT / "docs/plan.md").read_text()
    assert [name for name in rows if f"`{name}`" not in docs] == []


def test_only_one_file_and_the_cost_tables_know_pytorchs_names():
    places = {
        str(path.parent.relative_to(SRC))
        for path, text in sources(".cpp", ".hpp")
        if PYTORCH_NAME.search(re.sub(r"//.*", "", text))
    }
    assert places == {"model/frameworks", "analysis/cost"}


def test_only_the_layers_that_touch_a_gpu_include_vendor_headers():
    layers = {layer_of(path) for path, text in sources(".cpp", ".hpp") if VENDOR_HEADER.search(text)}
    assert layers <= {"capture", "inject", "bench"}


def test_no_type_is_defined_twice():
    """The linker would silently give two such types one destructor."""
    places = collections.defaultdict(list)
    for path, text in sources(".hpp"):
        scopes = []
        for line in text.splitlines():
            if opened := re.fullmatch(r"namespace (\S+) \{", line):
                scopes.append(opened[1])
            elif line.startswith("}  // namespace"):
                scopes.pop()
            elif defined := re.match(r"(?:struct|class|enum class|enum) (\w+)(?: final)?(?: :[^:{][^{]*)? \{", line):
                places["::".join([*scopes, defined[1]])].append(str(path.relative_to(SRC)))
    assert len(places) > 100
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
