"""Checks of derivatives against finite differences."""

from jax._src.transforms.gradient_checks import check_grads as check_grads
from jax._src.transforms.gradient_checks import check_jvp as check_jvp
from jax._src.transforms.gradient_checks import check_vjp as check_vjp
