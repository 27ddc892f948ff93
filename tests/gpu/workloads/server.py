"""A small language model server: CUDA graphs for decoding, and SGLang's ranges around its steps.

server.py SECONDS       serves for so long, and prints the bytes of weights and KV cache that a decode step reads
server.py --trace DIR   writes PyTorch traces of the graphs' capture and of some steps
"""

import contextlib
import json
import sys
import time
from pathlib import Path

import torch
import torch.nn.functional as F
import triton
import triton.language as tl

LAYERS, WIDTH, HEADS, KV_HEADS, HEAD, INNER, VOCABULARY = 16, 2048, 16, 8, 128, 8192, 32000
BATCHES, PROMPT, REPLY = (1, 8, 32), 1024, 16
LONGEST = PROMPT + REPLY


@triton.jit
def paged_attention_decode(
    q, keys, values, out, length, GROUP: tl.constexpr, HEAD: tl.constexpr, LONGEST: tl.constexpr
):
    head = tl.program_id(0)
    rows, columns, places = tl.arange(0, 16), tl.arange(0, HEAD), tl.arange(0, 64)
    own = (head * GROUP + rows[:, None]) * HEAD + columns[None, :]
    query = tl.load(q + own, mask=rows[:, None] < GROUP, other=0.0)
    top, total = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32)
    result = tl.zeros([16, HEAD], tl.float32)
    end = tl.load(length)
    for first in range(0, end, 64):
        seen = first + places < end
        at = (head * LONGEST + first + places[:, None]) * HEAD + columns[None, :]
        scores = tl.dot(query, tl.trans(tl.load(keys + at, mask=seen[:, None], other=0.0))) * HEAD**-0.5
        scores = tl.where(seen[None, :], scores, -1e30)
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, kept = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        block = tl.load(values + at, mask=seen[:, None], other=0.0)
        result = result * kept[:, None] + tl.dot(weights.to(block.dtype), block)
        top, total = new_top, total * kept + tl.sum(weights, 1)
    tl.store(out + own, (result / total[:, None]).to(tl.bfloat16), mask=rows[:, None] < GROUP)


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = torch.nn.Linear(WIDTH, (HEADS + 2 * KV_HEADS) * HEAD, bias=False)
        self.output = torch.nn.Linear(HEADS * HEAD, WIDTH, bias=False)
        self.up = torch.nn.Linear(WIDTH, 2 * INNER, bias=False)
        self.down = torch.nn.Linear(INNER, WIDTH, bias=False)
        self.register_buffer("keys", torch.zeros(max(BATCHES), KV_HEADS, LONGEST, HEAD))
        self.register_buffer("values", torch.zeros(max(BATCHES), KV_HEADS, LONGEST, HEAD))

    def forward(self, x, batch, place):
        heads = self.qkv(F.rms_norm(x, [WIDTH])).view(batch, -1, HEADS + 2 * KV_HEADS, HEAD).transpose(1, 2)
        q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], 1)
        self.keys[:batch].index_copy_(2, place, k)
        self.values[:batch].index_copy_(2, place, v)
        if len(place) > 1:
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        else:
            q = q.contiguous()
            mixed = torch.empty_like(q)
            paged_attention_decode[(batch * KV_HEADS,)](
                q, self.keys, self.values, mixed, place + 1, HEADS // KV_HEADS, HEAD, LONGEST
            )
        x = x + self.output(mixed.transpose(1, 2).reshape(len(x), -1))
        gate, value = self.up(F.rms_norm(x, [WIDTH])).chunk(2, -1)
        return x + self.down(F.silu(gate) * value)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(VOCABULARY, WIDTH)
        self.layers = torch.nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = torch.nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens, place):
        x = self.embedding(tokens.flatten())
        for layer in self.layers:
            x = layer(x, len(tokens), place)
        return self.head(x.view(len(tokens), -1, WIDTH)[:, -1]).argmax(-1, keepdim=True)


class Server:
    def __init__(self, mark):
        self.mark = mark
        self.model = Model().bfloat16()
        self.tokens = torch.zeros(max(BATCHES), 1, dtype=torch.long)
        self.place = torch.zeros(1, dtype=torch.long)
        self.graphs = {batch: torch.cuda.CUDAGraph() for batch in BATCHES}
        for batch in BATCHES:
            self.model(self.tokens[:batch], self.place)
            self.model(torch.zeros(batch, PROMPT, dtype=torch.long), torch.arange(PROMPT))

    def capture(self):
        for batch, graph in self.graphs.items():
            with torch.cuda.graph(graph):
                self.tokens[:batch] = self.model(self.tokens[:batch], self.place)

    def answer(self, batch, reply=REPLY):
        with self.mark(f"step[EXTEND bs={batch} toks={batch * PROMPT}]"):
            self.tokens[:batch] = self.model(torch.randint(VOCABULARY, (batch, PROMPT)), torch.arange(PROMPT))
        for place in range(PROMPT, PROMPT + reply):
            keys = batch * (place + 1)
            with self.mark(f"step[DECODE bs={batch} g_sq={batch} g_sqsq={batch} g_sqsk={keys} g_sk={keys}]"):
                self.place.fill_(place)
                self.graphs[batch].replay()
            self.tokens.cpu()

    def bytes_per_step(self, batch):
        weights = sum(p.nbytes for p in self.model.parameters()) - self.model.embedding.weight.nbytes
        return weights + batch * (PROMPT + (REPLY + 1) / 2) * LAYERS * 2 * KV_HEADS * HEAD * 2


@contextlib.contextmanager
def traced(path):
    with torch.profiler.profile(record_shapes=True) as profile:
        yield
    profile.export_chrome_trace(str(path))


def main():
    torch.set_default_device("cuda")
    torch.set_grad_enabled(False)
    if sys.argv[1] == "--trace":
        server = Server(torch.profiler.record_function)
        with traced(Path(sys.argv[2]) / "capture.json.gz"):
            server.capture()
        with traced(Path(sys.argv[2]) / "replay.json.gz"):
            for batch in BATCHES:
                server.answer(batch, reply=3)
    else:
        server = Server(torch.cuda.nvtx.range)
        server.capture()
        end = time.monotonic() + float(sys.argv[1])
        while time.monotonic() < end:
            for batch in BATCHES:
                server.answer(batch)
    print(json.dumps({batch: server.bytes_per_step(batch) for batch in BATCHES}))


if __name__ == "__main__":
    main()
