"""`jax.Array`, the common base of concrete arrays and tracers.

The class is bare, and has no metaclass, so that it can be mixed with a C++ base.
Subclasses supply `aval`, `shape`, `dtype` and the like; `jax._src.top.array_methods`
attaches the operators and NumPy's methods; `basearray.pyi` declares them all for type
checkers.
"""

import numpy as np


class Array:
    """An immutable n-dimensional array, or a tracer that stands for one.

    Use this class in annotations and in `isinstance`. To make an array, call a function
    such as `jax.numpy.array` or `jax.numpy.zeros`.
    """

    __slots__ = ()
    __module__ = "jax"

    # Makes `numpy_array + array` defer to the reflected operator here.
    __array_priority__ = 100


StaticScalar = np.bool_ | np.number | bool | int | float | complex
ArrayLike = Array | np.ndarray | StaticScalar
