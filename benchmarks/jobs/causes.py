"""Jobs for the causes that the ordinary jobs lack, each with the fixes that an expert would try.

They run under harness.py and record.py of ../shared/jobs, which must be on PYTHONPATH. See docs/validation.md.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from harness import graphed, job, main, trainer

Step = Callable[[], Any]


@job("torch torch_geometric torch._dynamo", "spmm compile amp")
def graph_sage(fix: str | None) -> Step:
    import torch
    from torch_geometric.nn import GraphSAGE
    from torch_geometric.utils import to_torch_csr_tensor

    with torch.device("cuda"):
        model, x, y = GraphSAGE(128, 256, 3, 40), torch.randn(170_000, 128), torch.randint(40, (170_000,))
        edges = torch.randint(170_000, (2, 4_000_000))
    edges = to_torch_csr_tensor(edges, size=(170_000, 170_000)) if fix == "spmm" else edges
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    model = torch.compile(model) if fix == "compile" else model
    return trainer(model, lambda m: torch.nn.functional.cross_entropy(m(x, edges), y), optimizer, fix == "amp")


@job("torch tokenizers transformers:BertModel", "tokenized half")
def tokenize_in_step(fix: str | None) -> Step:
    import random
    import string

    import tokenizers
    import torch
    import transformers as t

    words = ["".join(random.choices(string.ascii_lowercase, k=random.randint(2, 9))) for _ in range(5000)]
    texts = [" ".join(random.choices(words, k=400)) for _ in range(64)]
    pieces = tokenizers.BertWordPieceTokenizer()
    pieces.train_from_iterator(texts, vocab_size=8000, show_progress=False)
    tokenizer = t.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, pad_token="[PAD]")
    with torch.device("cuda"):
        model = t.BertModel(t.BertConfig(num_hidden_layers=2)).eval()
    model = model.half() if fix == "half" else model
    ready = tokenizer(texts, max_length=128, truncation=True, return_tensors="pt")

    def step() -> Any:
        batch = ready if fix == "tokenized" else tokenizer(texts, max_length=128, truncation=True, return_tensors="pt")
        with torch.no_grad():
            return model(input_ids=batch["input_ids"].cuda()).pooler_output.cpu()

    return step


@job("jax", "jit")
def jax_op_by_op(fix: str | None) -> Step:
    import jax
    import jax.numpy as jnp

    weights = [jax.random.normal(jax.random.key(i), (1024, 1024)) / 32 for i in range(4)]
    x = jax.random.normal(jax.random.key(9), (2048, 1024))

    def loss(weights: list[Any]) -> Any:
        y = x
        for w in weights:
            y = jnp.tanh(y @ w) * 0.9 + y
        return (y**2).mean()

    def update(weights: list[Any]) -> list[Any]:
        return [w - 1e-3 * g for w, g in zip(weights, jax.grad(loss)(weights), strict=True)]

    run = jax.jit(update) if fix == "jit" else update

    def step() -> Any:
        weights[:] = run(weights)
        return weights[0]

    return step


@job("numpy", "resident")
def numba_host_arrays(fix: str | None) -> Step:
    import numpy

    numpy.row_stack = numpy.vstack  # Numba's CUDA target looks for it, and NumPy 2.5 has dropped it
    from numba import cuda

    @cuda.jit
    def advance(position: Any, speed: Any) -> None:
        i = cuda.grid(1)
        if i < position.size:
            speed[i] -= position[i] * numpy.float32(0.01)
            position[i] += speed[i] * numpy.float32(0.01)

    arrays = [numpy.random.rand(1 << 23).astype("float32") for _ in range(2)]
    arrays = [cuda.to_device(array) for array in arrays] if fix == "resident" else arrays
    return lambda: advance[1 << 15, 256](*arrays)


@job("torch torchvision torch._dynamo", "resident")
def numpy_between_layers(fix: str | None) -> Step:
    import torch
    import torchvision

    model = torchvision.models.resnet50().cuda().half().eval().to(memory_format=torch.channels_last)
    front, back = torch.nn.Sequential(*list(model.children())[:7]), model.layer4
    x = torch.randn(128, 3, 224, 224, device="cuda").half().to(memory_format=torch.channels_last)

    def step() -> Any:
        features = front(x)
        if fix == "resident":
            return back(features.flip(0))
        return back(torch.from_numpy(features.cpu().numpy()[::-1].copy(order="K")).cuda())

    return torch.no_grad()(step)


@job("torch transformers:GPT2LMHeadModel", "keep compile fused_adam")
def empties_its_cache(fix: str | None) -> Step:
    import torch
    import transformers as t

    with torch.device("cuda"):
        model = t.GPT2LMHeadModel(t.GPT2Config(n_layer=4, vocab_size=50304))
        ids = torch.randint(50000, (8, 1024))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=fix == "fused_adam" or None)
    model = torch.compile(model) if fix == "compile" else model
    train = trainer(model, lambda m: m(input_ids=ids, labels=ids).loss, optimizer, True)

    def step() -> None:
        train()
        if fix != "keep":
            torch.cuda.empty_cache()

    return step


@job("torch torch._dynamo", "sparse fused_sgd")
def word_vectors(fix: str | None) -> Step:
    import torch

    with torch.device("cuda"):
        tables = torch.nn.ModuleList(torch.nn.Embedding(6_000_000, 256, sparse=fix == "sparse") for _ in range(2))
        ids = torch.randint(6_000_000, (2, 16384))
    optimizer = torch.optim.SGD(tables.parameters(), 0.1, fused=fix == "fused_sgd" or None)
    return trainer(tables, lambda m: (m[0](ids[0]) * m[1](ids[1])).sum(1).sigmoid().mean(), optimizer)


@job("torch torchvision torch._dynamo", "graph compile half")
def one_image(fix: str | None) -> Step:
    import torch
    import torchvision

    model, x = torchvision.models.resnet50().cuda().eval(), torch.randn(1, 3, 224, 224, device="cuda")
    model, x = (model.half(), x.half()) if fix == "half" else (model, x)
    model = torch.compile(model) if fix == "compile" else model
    step = torch.no_grad()(lambda: model(x))
    return graphed(step) if fix == "graph" else step


@job("torch torchvision torch._dynamo", "amp channels_last compile")
def segmenter_fp32(fix: str | None) -> Step:
    import torch
    import torchvision

    with torch.device("cuda"):
        model = torchvision.models.segmentation.fcn_resnet50(weights_backbone=None)
        x, y = torch.randn(16, 3, 384, 384), torch.randint(21, (16, 384, 384))
    if fix == "channels_last":
        model, x = model.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    model = torch.compile(model) if fix == "compile" else model
    return trainer(model, lambda m: torch.nn.functional.cross_entropy(m(x)["out"], y), optimizer, fix == "amp")


@job("torch transformers:LlamaForCausalLM", "compile fused_adam")
def llama_bf16(fix: str | None) -> Step:
    import torch
    import transformers as t

    config = t.LlamaConfig(hidden_size=2048, intermediate_size=5632, num_hidden_layers=4, use_cache=False)
    with torch.device("cuda"):
        model, ids = t.LlamaForCausalLM(config).bfloat16(), torch.randint(30000, (8, 2048))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=fix == "fused_adam" or None)
    model = torch.compile(model) if fix == "compile" else model
    return trainer(model, lambda m: m(input_ids=ids, labels=ids).loss, optimizer)


@job("torch timm torch._dynamo", "compile")
def vit_amp(fix: str | None) -> Step:
    import timm
    import torch

    with torch.device("cuda"):
        model = timm.create_model("vit_base_patch16_224", depth=6)
        x, y = torch.randn(256, 3, 224, 224), torch.randint(1000, (256,))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    model = torch.compile(model) if fix == "compile" else model
    return trainer(model, lambda m: torch.nn.functional.cross_entropy(m(x), y), optimizer, True)


@job("torch transformers:BertModel", "compile")
def bert_half_inference(fix: str | None) -> Step:
    import torch
    import transformers as t

    with torch.device("cuda"):
        model, ids = t.BertModel(t.BertConfig(num_hidden_layers=6)).half().eval(), torch.randint(30000, (128, 512))
    model = torch.compile(model) if fix == "compile" else model
    return torch.no_grad()(lambda: model(input_ids=ids).pooler_output)


if __name__ == "__main__":
    main()
