"""jax_models.py MODEL SECONDS [FOLDER]: trains a small model, and prints the FLOPs of a step as counted by hand.

With a folder, it then takes a jax.profiler trace of three more steps.
"""

import json
import os
import sys
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp


def normal(seed, *shape, kind=jnp.bfloat16):
    return (jax.random.normal(jax.random.key(seed), shape) / 64).astype(kind)


def mlp(weights, x):
    for weight in weights:
        x = jax.nn.gelu(x @ weight)  # mlp
    return x


def conv(weights, x):
    for weight in weights:
        x = jax.lax.conv_general_dilated(x, weight, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))  # conv
        x = jax.nn.relu(x)
    return x


def attention(weights, x):
    q, k, v = ((x @ weight).reshape(4, 4096, 8, 64) for weight in weights)
    return jax.nn.dot_product_attention(q, k, v, implementation="cudnn")  # attention


def scan(weights, x):
    return jax.lax.scan(lambda x, weight: (jnp.tanh(x @ weight), None), x, weights[0])[0]  # scan


# A product costs as much again for each of its two gradients, but the first layer's input needs none unless it is in a
# loop. Attention is two products forward and five backward.
MODELS = {
    "mlp": lambda: (
        [normal(i, 4096, 4096, kind=jnp.float32) for i in range(6)],
        normal(9, 8192, 4096, kind=jnp.float32),
        17 * 2 * 8192 * 4096**2,
    ),
    "conv": lambda: (
        [normal(i, 3, 3, 128, 128) for i in range(3)],
        normal(9, 64, 56, 56, 128),
        8 * 2 * 64 * 56**2 * 9 * 128**2,
    ),
    "attention": lambda: (
        [normal(i, 512, 512) for i in range(3)],
        normal(9, 4, 4096, 512),
        6 * 2 * 4 * 4096 * 512**2 + 7 * 2 * 4 * 4096**2 * 512,
    ),
    "scan": lambda: ([normal(0, 4, 2048, 2048)], normal(9, 8192, 2048), 12 * 2 * 8192 * 2048**2),
}
model = globals()[sys.argv[1]]
weights, batch, flops = MODELS[sys.argv[1]]()


@jax.jit
def step(weights, x):
    slopes = jax.grad(lambda weights: model(weights, x).astype(jnp.float32).var())(weights)
    return [weight - 1e-3 * slope for weight, slope in zip(weights, slopes, strict=True)]


weights = jax.block_until_ready(step(weights, batch))
end = time.monotonic() + float(sys.argv[2])
while time.monotonic() < end:
    weights = jax.block_until_ready(step(weights, batch))
if len(sys.argv) > 3:
    with jax.profiler.trace(sys.argv[3]):
        for _ in range(3):
            weights = jax.block_until_ready(step(weights, batch))
print(json.dumps({"flops": flops}))
