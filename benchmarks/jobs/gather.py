"""gather.py FOLDER: joins the JOB.truth.json files that record.py left there into the truth.json that scorers read."""

from __future__ import annotations

import json
import sys
from pathlib import Path

COMPILE = r"torch\.compile(?![^.]*reduce-overhead)"
NARROW = r"autocast|16 bits|bfloat16|\.half\(\)"
# The words by which advice counts as each fix.
SAYS = {
    "amp": NARROW,
    "half": NARROW,
    "tf32": "TF32",
    "compile": COMPILE,
    "graph": "CUDA graph|reduce-overhead|cache_implementation",
    "channels_last": "channels_last",
    "channels_last_3d": "channels_last_3d",
    "sdpa": "dot_product_attention|sdpa",
    "fused_adam": "fused=True",
    "fused_sgd": "fused=True",
    "sparse": "sparse=True",
    "spmm": r"spmm|sparse\.mm",
    "jit": r"jax\.jit",
    "keep": "empty_cache",
    "resident": "Keep that data on the GPU",
    "tokenized": "Tokenize once|off the main thread",
}


def main() -> None:
    folder = Path(sys.argv[1])
    truth = {}
    for path in sorted(folder.glob("*.truth.json")):
        job = json.loads(path.read_text())
        fixes = {name: {"ms": ms, "says": SAYS[name]} for name, ms in job["fixes"].items() if ms is not None}
        truth[path.name.removesuffix(".truth.json")] = {"ms": job["ms"], "fixes": fixes}
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")


if __name__ == "__main__":
    main()
