"""The whole output for each fixture, as kept in tests/snapshots. A change that only moves code changes none.

After a change that is meant to, run `GPUWHY_UPDATE_SNAPSHOTS=1 ./dev test -R snapshots` and read the diff.
"""

import hashlib
import json
import os
import re
import shlex

import pytest
from harness import DATA, ROOT, gpuwhy

SNAPSHOTS = ROOT / "tests/snapshots"
KERNELS_SPELT_OUT = 2
NAIVE = "../../examples/gpt2_naive.json.gz"
FUSED = "counters/h200_gpt2_fused"
INPUTS = [
    NAIVE,
    "h100_top_known.gpuwhy",
    "format1_ncu.csv.gz",
    *(
        str(path.relative_to(DATA))
        for pattern in ("planted/*.zst", "counters/*", "h100_bench/*.gpuwhy", "h200_known/*.csv", "logs/*", "xid/*")
        for path in sorted(DATA.glob(pattern))
    ),
]
CASES = {
    re.sub(r"\W+", "_", path.removeprefix("../../")): [f"report {path}", f"report {path} --json"] for path in INPUTS
} | {
    "forms_of_a_trace": [f"report {NAIVE} {flag}" for flag in ("--kernels", "--markdown", "--csv")],
    "forms_of_counters": [f"report {FUSED}_ncu.csv.gz {flag}" for flag in ("--kernels", "--markdown", "--csv")],
    "forms_of_a_recording": [f"report h100_bench/waves.gpuwhy {flag}" for flag in ("--kernels", "--markdown")],
    "forms_of_logs": [
        f"report h200_known/nvml_gpm.csv logs/dcgm_4.9.prom xid --price-per-hour 3 {flag}"
        for flag in ("", "--markdown", "--json")
    ],
    "baseline_of_counters": [
        f"report {FUSED}.gpuwhy --baseline {FUSED}_ncu.csv.gz {flag}" for flag in ("", "--markdown", "--json")
    ],
    "baseline_of_layers_with_mfu": [
        f"report {NAIVE} --baseline h100_bench/transformer.json --tokens-per-step 16384 --parameters 124M {flag}"
        for flag in ("", "--markdown", "--json")
    ],
    "separate_runs": [f"report planted/fp32_mlp.json.zst planted/fp32_norm.json.zst {f}" for f in ("", "--markdown")],
    "diff": [f"diff planted/width_5461.json.zst planted/fp32_mlp.json.zst {f}" for f in ("", "--markdown", "--json")],
    "calculators": [
        f"{command} {flag}"
        for command in (
            "gemm 16384 50257 768 --gpu h100-sxm",
            "mfu --parameters 8B --layers 32 --attention-width 4096 --seq-len 8192 --tokens-per-second 7500 --gpu h200",
        )
        for flag in ("", "--json")
    ],
}


def with_most_kernels_hashed(text):
    """A long table of kernels is pinned by its hash, so that a snapshot stays short enough to read."""
    document = json.loads(text)
    for holder in [document, *document["gpus"]] if "findings" in document and "gpus" in document else [document]:
        if rest := holder.get("kernels", [])[KERNELS_SPELT_OUT:]:
            digest = hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()[:16]
            holder["kernels"][KERNELS_SPELT_OUT:] = [f"{len(rest)} more: {digest}"]
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def transcript(command):
    result = gpuwhy(*shlex.split(command), cwd=DATA, status=None, env={"TZ": "UTC", "COLUMNS": "120"})
    if command.endswith("--json") and result.returncode == 0:
        return f"$ gpuwhy {command}\n{with_most_kernels_hashed(result.stdout)}"
    return f"$ gpuwhy {command.strip()}\n{result.stderr}{result.stdout}[exit {result.returncode}]\n"


@pytest.mark.parametrize("name", CASES)
def test_the_output_is_as_in_its_snapshot(name):
    output = "\n".join(map(transcript, CASES[name])).replace("\r\n", "\n")
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("GPUWHY_UPDATE_SNAPSHOTS"):
        snapshot.write_text(output, encoding="utf-8")
    assert output == snapshot.read_text(encoding="utf-8")


def test_every_snapshot_has_a_case():
    assert {path.stem for path in SNAPSHOTS.iterdir()} == set(CASES)
