"""Primitives and jaxprs."""

from jax._src.tracing.jaxprs import ClosedJaxpr as ClosedJaxpr
from jax._src.tracing.jaxprs import Jaxpr as Jaxpr
from jax._src.tracing.jaxprs import JaxprEqn as JaxprEqn
from jax._src.tracing.jaxprs import Literal as Literal
from jax._src.tracing.jaxprs import Var as Var
from jax._src.tracing.jaxprs import jaxpr_as_fun as jaxpr_as_fun
from jax._src.tracing.primitive import Primitive as Primitive
from jax.extend.core import primitives as primitives
