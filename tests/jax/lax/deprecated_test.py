"""The lax functions that only old code calls."""

import pytest

from jax import lax


def test_tie_in_warns_and_returns_its_second_argument():
    with pytest.warns(DeprecationWarning, match="tie_in"):
        assert lax.tie_in(1, 2) == 2
