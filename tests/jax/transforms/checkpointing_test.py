import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import ad_checkpoint
from jax.ad_checkpoint import checkpoint, checkpoint_name
from jax.ad_checkpoint import checkpoint_policies as policies

W = np.linspace(-1, 1, 9, dtype=np.float32).reshape(3, 3)
X = np.array([0.3, -1.2, 2.0], np.float32)


def layers(w, x):
    hidden = checkpoint_name(jnp.sin(jax.jit(jnp.dot)(w, x)), "hidden")
    return jnp.sin(jnp.dot(w, hidden)).sum()


POLICIES = [
    (None, []),
    (policies.nothing_saveable, []),
    (policies.dots_saveable, ["output of dot_general"] * 2),
    (policies.dots_with_no_batch_dims_saveable, ["output of dot_general"] * 2),
    (policies.save_only_these_names("hidden"), ["named 'hidden'"]),
    (policies.save_any_names_but_these("hidden"), []),
    (policies.everything_saveable, ["named 'hidden'", *["output of cos"] * 2]),
]


@pytest.mark.parametrize("policy, kept", POLICIES)
def test_policy_chooses_the_residuals(policy, kept, capsys):
    ad_checkpoint.print_saved_residuals(checkpoint(layers, policy=policy), W, X)
    lines = capsys.readouterr().out.splitlines()
    assert {"f32[3,3] from the argument w", "f32[3] from the argument x"} <= set(lines)
    computed = [line for line in lines if "the argument" not in line]
    assert sorted(x.split(" from ")[0].split(" ", 1)[1] for x in computed) == kept


@pytest.mark.parametrize("policy", [None, policies.dots_saveable])
@pytest.mark.parametrize(
    "transform",
    [
        lambda f: f,
        jax.grad,
        lambda f: jax.jit(jax.grad(f)),
        lambda f: jax.grad(jax.jit(f)),
        lambda f: jax.hessian(f, 1),
        lambda f: jax.jit(jax.jacrev(jax.grad(f, 1))),
        lambda f: jax.grad(lambda w, x: jax.vmap(f, (None, 0))(w, w * x).sum()),
    ],
)
def test_results_do_not_change(policy, transform):
    once = checkpoint(layers, policy=policy)
    for f in (once, checkpoint(once)):
        np.testing.assert_allclose(
            transform(f)(W, X), transform(layers)(W, X), rtol=1e-4, atol=1e-5
        )


def test_static_arguments_and_closures():
    def f(x, w):
        scale = checkpoint(lambda op, y, *, z: op(y) * w * z, static_argnums=0)
        return scale(jnp.sin, x, z=2.0)

    np.testing.assert_allclose(
        jax.grad(f, (0, 1))(1.0, 3.0), (6 * np.cos(1), 2 * np.sin(1)), rtol=1e-6
    )
    with pytest.raises(ValueError, match="static_argnums"):
        checkpoint(jnp.sin, static_argnums=1)(1.0)


def test_custom_rules_are_kept():
    f = jax.custom_vjp(jnp.sin)
    f.defvjp(lambda x: (f(x), f(x)), lambda y, g: (3 * y * g,))
    second = jax.jit(jax.grad(jax.grad(checkpoint(f))))
    np.testing.assert_allclose(second(1.0), 9 * np.sin(1), rtol=1e-6)


def test_scan_inside_and_outside():
    def run(wrap, w):
        step = wrap(lambda x, _: (jnp.sin(w @ x), x))
        return jax.lax.scan(step, X, None, 4)[1].sum()

    expected = jax.grad(lambda w: run(lambda f: f, w))(W)
    inside = jax.grad(lambda w: run(checkpoint, w))
    both = jax.grad(checkpoint(lambda w: run(checkpoint, w)))
    for f in (inside, jax.jit(inside), jax.jit(both)):
        np.testing.assert_allclose(f(W), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("prevent_cse", [True, False])
def test_recomputation_is_compiled_apart(prevent_cse):
    f = jax.jit(jax.grad(checkpoint(layers, prevent_cse=prevent_cse)))
    assert ("stablehlo.case" in f.lower(W, X).as_text()) == prevent_cse
