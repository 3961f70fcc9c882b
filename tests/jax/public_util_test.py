from jax import util


def test_split_list():
    assert util.split_list(range(5), [2, 0, 1]) == [[0, 1], [], [2], [3, 4]]
    assert util.split_list([1], []) == [[1]]


def test_wraps_fills_templates():
    def f():
        """Old."""

    g = util.wraps(f, "new_{fun}", "{fun}: {doc} {more}", more="New.")(lambda: None)
    assert (g.__name__, g.__doc__, g.__wrapped__) == ("new_f", "f: Old. New.", f)
