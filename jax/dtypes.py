"""Element types and their promotion."""

from jax._src.dtypes import bfloat16 as bfloat16
from jax._src.dtypes import canonicalize_dtype as canonicalize_dtype
from jax._src.dtypes import extended as extended
from jax._src.dtypes import finfo as finfo
from jax._src.dtypes import float0 as float0
from jax._src.dtypes import iinfo as iinfo
from jax._src.dtypes import issubdtype as issubdtype
from jax._src.dtypes import prng_key as prng_key
from jax._src.dtypes import result_type as result_type
from jax._src.dtypes import scalar_type_of as scalar_type_of
