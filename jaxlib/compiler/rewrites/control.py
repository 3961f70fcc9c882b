"""Rules for the ops that run regions."""

from jaxlib.compiler import carries
from jaxlib.compiler.rewrites.rewriter import Rewriter, rule
from jaxlib.ir.graph import Op, Value


@rule("while")
def unchanged_carries(rewriter: Rewriter, op: Op) -> list[Value]:
    """Users of a carry that the loop cannot change take its operand instead."""
    changing = carries.ties(op)
    pairs = enumerate(zip(op.operands, rewriter.keep(op)))
    return [new if n in changing else old for n, (old, new) in pairs]


RULES = (unchanged_carries,)
