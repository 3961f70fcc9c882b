"""Small helpers for lists and decorators."""

from jax._src.public_util import split_list as split_list
from jax._src.public_util import wraps as wraps
from jax._src.util import safe_map as safe_map
from jax._src.util import safe_zip as safe_zip
from jax._src.util import unzip2 as unzip2
