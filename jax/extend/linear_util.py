"""Functions wrapped in generators, for libraries that write transformations."""

from jax._src.linear_util import StoreException as StoreException
from jax._src.linear_util import WrappedFun as WrappedFun
from jax._src.linear_util import cache as cache
from jax._src.linear_util import merge_linear_aux as merge_linear_aux
from jax._src.linear_util import transformation as transformation
from jax._src.linear_util import transformation_with_aux as transformation_with_aux
from jax._src.linear_util import wrap_init as wrap_init
