"""The stages that rewrite IR into IR, as lists of rules."""

from jaxlib.compiler.rewrites import algebra, dots, empty, expansions, views
from jaxlib.compiler.rewrites.rewriter import rewrite
from jaxlib.ir.graph import Module

_TIDY = (*empty.RULES, *views.RULES, *algebra.RULES)
_SIMPLIFY = (*_TIDY, *dots.SIMPLIFY)
_EXPAND = (*dots.LEGALISE, *expansions.RULES)
_EXPANDED_OPS = frozenset(name for rule in _EXPAND for name in rule.op_names)


def simplify(module: Module) -> Module:
    """Removes work, and every computation on an empty array."""
    return Module(module.name, rewrite(module.body, _SIMPLIFY))


def legalise(module: Module) -> Module:
    """Leaves only what fusion accepts, given a simplified module.

    Each `dot_general` is one BLAS call, no `pad` is negative, and every
    `bitcast_convert` is elementwise.
    """
    if not any(op.name in _EXPANDED_OPS for op in module.body.ops):
        return module
    return Module(module.name, rewrite(module.body, (*_TIDY, *_EXPAND)))
