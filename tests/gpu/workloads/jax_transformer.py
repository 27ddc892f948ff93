"""jax_transformer.py LAYERS SECONDS: trains a transformer in Flax whose layers are unrolled, and prints its times.

Each line of input then asks for the median step of that many more seconds.
"""

import json
import os
import statistics
import sys
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

LAYERS, SECONDS = int(sys.argv[1]), float(sys.argv[2])
BATCH, LENGTH, WIDTH, HEADS = 8, 512, 512, 8


class Block(nn.Module):
    @nn.compact
    def __call__(self, x):
        x += nn.MultiHeadDotProductAttention(HEADS, dtype=x.dtype)(nn.LayerNorm(dtype=x.dtype)(x))
        hidden = nn.Dense(4 * WIDTH, dtype=x.dtype)(nn.LayerNorm(dtype=x.dtype)(x))
        return x + nn.Dense(WIDTH, dtype=x.dtype)(nn.gelu(hidden))  # transformer


model = nn.Sequential([Block() for _ in range(LAYERS)])
optimizer = optax.adam(1e-4)
x = jax.random.normal(jax.random.key(0), (BATCH, LENGTH, WIDTH), jnp.bfloat16)
weights = jax.tree.map(lambda like: jnp.full(like.shape, 0.01), jax.eval_shape(model.init, jax.random.key(1), x))
state = weights, optimizer.init(weights)


def step(state, x):
    weights, moments = state
    gradients = jax.grad(lambda weights, x: model.apply(weights, x).astype(jnp.float32).var(), (0, 1))(weights, x)
    updates, moments = optimizer.update(gradients[0], moments)
    return (optax.apply_updates(weights, updates), moments), gradients[1]


lowered = jax.jit(step, donate_argnums=0).lower(state, x)
began = time.perf_counter()
compiled = lowered.compile()
compile_s = time.perf_counter() - began


def median_step_ms(seconds):
    global state
    times = []
    while sum(times) < seconds:
        began = time.perf_counter()
        state, _ = jax.block_until_ready(compiled(state, x))
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


tokens = BATCH * LENGTH
flops = 3 * LAYERS * (24 * tokens * WIDTH**2 + 4 * tokens * LENGTH * WIDTH)
print(json.dumps({"compile_s": compile_s, "step_ms": median_step_ms(SECONDS), "flops": flops}), flush=True)
for line in sys.stdin:
    print(median_step_ms(float(line)), flush=True)
