import numpy as np
import pytest

from tests.examples import digits_gradients
from tools import upstream


@pytest.mark.skipif(not upstream.is_available(), reason="Bazel supplies upstream JAX")
def test_parameters_and_gradients_agree_with_upstream(tmp_path):
    file = tmp_path / "upstream.npz"
    version = upstream.run(digits_gradients.__name__, [str(file)], upstream=True)
    assert version.strip() == "0.4.27"
    with np.load(file) as saved:
        expected = list(saved.values())
    got = digits_gradients.compute()
    assert len(got) == len(expected) == 12
    for ours, theirs in zip(got, expected):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6, strict=True)
