"""Jobs of kinds that neither the ordinary jobs nor causes.py have, written after the plan's rules were.

They run under harness.py and record.py of ../shared/jobs, which must be on PYTHONPATH. See docs/validation.md.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from harness import job, main, trainer

Step = Callable[[], Any]


@job("torch transformers:Wav2Vec2ForCTC", "amp tf32 fused_adam")
def speech_ctc(fix: str | None) -> Step:
    import torch
    import transformers as t

    torch.backends.cuda.matmul.allow_tf32 = fix == "tf32"
    model = t.Wav2Vec2ForCTC(t.Wav2Vec2Config(num_hidden_layers=6, layerdrop=0.0)).cuda().train()
    model.freeze_feature_encoder()
    audio, letters = torch.randn(16, 160_000, device="cuda"), torch.randint(1, 32, (16, 100), device="cuda")
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=fix == "fused_adam" or None)
    return trainer(model, lambda m: m(audio, labels=letters).loss, optimizer, fix == "amp")


@job("torch torchdiffeq torch._dynamo", "graph compile tf32")
def neural_ode(fix: str | None) -> Step:
    import torch
    import torchdiffeq
    from torch import nn

    torch.backends.cuda.matmul.allow_tf32 = fix == "tf32"
    with torch.device("cuda"):
        field = nn.Sequential(nn.Linear(16, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 16))
        start, times = torch.randn(512, 16), torch.linspace(0, 1, 20)
    optimizer = torch.optim.SGD(field.parameters(), 1e-3)
    # The solver reads its times back, so only the field can be a graph, and each of its calls needs one of its own.
    modes = {"compile": "default", "graph": "reduce-overhead"}
    field = torch.compile(field, mode=modes[fix]) if fix in modes else field

    def loss_of(model: Any) -> Any:
        torch.compiler.cudagraph_mark_step_begin()
        return torchdiffeq.odeint(lambda _, y: model(y), start, times, method="rk4").square().mean()

    return trainer(field, loss_of, optimizer)


@job("torch transformers:T5ForConditionalGeneration", "compile fused_adam")
def t5_translation(fix: str | None) -> Step:
    import torch
    import transformers as t

    config = t.T5Config(d_model=768, d_ff=3072, num_heads=12, num_layers=3, decoder_start_token_id=0, use_cache=False)
    with torch.device("cuda"):
        model = t.T5ForConditionalGeneration(config).train()
        source, target = torch.randint(1, 32000, (32, 512)), torch.randint(1, 32000, (32, 128))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=fix == "fused_adam" or None)
    model = torch.compile(model) if fix == "compile" else model
    return trainer(model, lambda m: m(input_ids=source, labels=target).loss, optimizer, True)


@job("torch torchvision torch._dynamo", "channels_last_3d compile")
def video_resnet(fix: str | None) -> Step:
    import torch
    import torchvision

    with torch.device("cuda"):
        model, x, y = torchvision.models.video.r3d_18(), torch.randn(32, 3, 16, 112, 112), torch.randint(400, (32,))
    if fix == "channels_last_3d":
        model, x = model.to(memory_format=torch.channels_last_3d), x.to(memory_format=torch.channels_last_3d)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    model = torch.compile(model) if fix == "compile" else model
    return trainer(model, lambda m: torch.nn.functional.cross_entropy(m(x), y), optimizer, True)


@job("torch torchvision torch._dynamo", "amp channels_last")
def retinanet_fp32(fix: str | None) -> Step:
    import torch
    import torchvision

    model = torchvision.models.detection.retinanet_resnet50_fpn(weights_backbone=None, num_classes=20).cuda().train()
    images = [torch.rand(3, 800, 800, device="cuda") for _ in range(8)]
    corners = torch.rand(8, 10, 2, device="cuda") * 500
    labels = torch.randint(1, 20, (10,), device="cuda")
    targets = [{"boxes": torch.cat([each, each + 200], 1), "labels": labels} for each in corners]
    if fix == "channels_last":
        model = model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-6, momentum=0.9)
    return trainer(model, lambda m: sum(m(images, targets).values()), optimizer, fix == "amp")


@job("jax optax flax", "half sdpa")
def flax_encoder(fix: str | None) -> Step:
    import jax
    import jax.numpy as jnp
    import optax
    from flax import linen as nn

    def fused(q: Any, k: Any, v: Any) -> Any:
        return jax.nn.dot_product_attention(q, k, v, implementation="cudnn")

    def block(_: Any, x: Any) -> Any:
        dense = {"dtype": jnp.bfloat16}
        attention = {"attention_fn": fused} if fix == "sdpa" else {}
        x = x + nn.MultiHeadDotProductAttention(12, **dense, **attention)(nn.LayerNorm()(x))
        return x + nn.Dense(768, **dense)(nn.gelu(nn.Dense(3072, **dense)(nn.LayerNorm()(x))))

    encoder = nn.Sequential([type("Block", (nn.Module,), {"__call__": nn.compact(block)})() for _ in range(3)])
    x = jax.random.normal(jax.random.key(0), (8, 2048, 768), jnp.bfloat16 if fix == "half" else jnp.float32)
    optimizer = optax.adamw(1e-5)
    weights = jax.jit(encoder.init)(jax.random.key(1), x[:1, :128])
    state = [weights, optimizer.init(weights)]

    @jax.jit
    def update(weights: Any, moments: Any, x: Any) -> Any:
        gradients = jax.grad(lambda w: encoder.apply(w, x).astype(jnp.float32).var())(weights)
        updates, moments = optimizer.update(gradients, moments, weights)
        return optax.apply_updates(weights, updates), moments

    def step() -> Any:
        state[:] = update(*state, x)
        return jax.tree.leaves(state[0])[0]

    return step


if __name__ == "__main__":
    main()
