"""Times the training step of examples/digits_mlp.py under whichever JAX is importable."""

import json
import time

import jax
from examples import digits_mlp

_STEPS = 200
_ROUNDS = 15


def main() -> None:
    training, _ = digits_mlp.load_digits()
    batch = [jax.device_put(part[: digits_mlp.BATCH_SIZE]) for part in training]
    # This also starts the back end, so that its start is not counted as compile time.
    initial = jax.block_until_ready(digits_mlp.initial_state(0))
    step = jax.jit(digits_mlp.train_step)

    start = time.perf_counter()
    _, first_loss = jax.block_until_ready(step(initial, *batch))
    first_call = time.perf_counter() - start

    rounds, loss = [], first_loss
    for _ in range(_ROUNDS):
        state, start = initial, time.perf_counter()
        for _ in range(_STEPS):
            state, loss = step(state, *batch)
        jax.block_until_ready(state)
        rounds.append((time.perf_counter() - start) / _STEPS)
    losses = [float(first_loss), float(loss)]
    print(json.dumps({"compile": first_call, "step": min(rounds), "losses": losses}))


if __name__ == "__main__":
    main()
