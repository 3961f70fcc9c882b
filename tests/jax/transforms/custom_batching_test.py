import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap, sequential_vmap

XS = np.arange(6, dtype=np.float32).reshape(2, 3)


def close(actual, desired):
    np.testing.assert_allclose(actual, desired, rtol=1e-5, atol=1e-6)


def sin_or_cos():
    f = custom_vmap(lambda x: jnp.sin(x))
    f.def_vmap(lambda size, mapped, x: (jnp.cos(x), mapped[0]))
    return f


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
def test_rule_is_used_only_when_mapped(wrap):
    f = wrap(sin_or_cos())
    close(f(XS), np.sin(XS))
    close(jax.vmap(f, 1)(XS), np.cos(XS.T))
    close(jax.grad(lambda x: jax.vmap(f)(x).sum())(XS), -np.sin(XS))
    pushed = jax.vmap(lambda x: jax.jvp(f, (x,), (jnp.ones_like(XS[0]),))[1])
    close(pushed(XS), -np.sin(XS))
    close(jax.jacfwd(f)(XS[0]), np.diag(np.cos(XS[0])))


def test_sequential_vmap_is_a_loop():
    f = sequential_vmap(lambda x, p: {"y": x * p["scale"]})
    mapped = jax.vmap(jax.vmap(f, (0, None)), (0, None))
    close(mapped(XS, {"scale": 2.0})["y"], 2 * XS)
    assert str(jax.make_jaxpr(mapped)(XS, {"scale": 2.0})).count("scan[") == 2


def test_errors():
    f = custom_vmap(lambda x: x)
    with pytest.raises(AttributeError, match="def_vmap"):
        f(1.0)
    f.def_vmap(lambda size, mapped, x: (x, mapped))
    with pytest.raises(ValueError, match="structure"):
        jax.vmap(f)(XS)
    f.def_vmap(lambda size, mapped, x: (x, False))
    with pytest.raises(TypeError, match="call for"):
        jax.vmap(f)(XS)
    with pytest.raises(NotImplementedError, match="Reverse mode"):
        jax.grad(sin_or_cos())(1.0)
    with pytest.raises(TypeError, match="closed-over"):
        jax.vmap(lambda y: sequential_vmap(lambda x: x * y)(y))(XS)
