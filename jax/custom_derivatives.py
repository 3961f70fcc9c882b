"""Functions with derivatives of their own."""

from jax._src.higher_order.custom.arguments import SymbolicZero as SymbolicZero
from jax._src.higher_order.custom.call import custom_jvp_call_p as custom_jvp_call_p
from jax._src.higher_order.custom.jvp import custom_jvp as custom_jvp
from jax._src.higher_order.custom.linear import linear_call as linear_call
from jax._src.higher_order.custom.vjp import CustomVJPPrimal as CustomVJPPrimal
from jax._src.higher_order.custom.vjp import custom_vjp as custom_vjp
from jax._src.higher_order.custom.vjp import (
    custom_vjp_primal_tree_values as custom_vjp_primal_tree_values,
)
from jax._src.transforms.closures import closure_convert as closure_convert
from jax._src.transforms.closures import custom_gradient as custom_gradient
