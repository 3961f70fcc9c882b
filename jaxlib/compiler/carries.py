"""Which results of a `while` or `case` share their memory with an operand.

Such a result is *tied*: it starts as a copy of the operand, which costs nothing if that
is the operand's last use, and the op's regions then change it in place.
"""

from jaxlib.ir.graph import Op, Region, Value

UPDATES = ("dynamic_update_slice", "scatter")

# A branch writes a result this small faster than its caller could prepare it.
_SMALL = 16


def ties(op: Op) -> dict[int, int]:
    """For each tied result, by number, the number of its operand.

    The results of a `while` that are left out are those that the loop cannot change.
    """
    if op.name == "while":
        body = op.regions[1]
        pairs = enumerate(zip(body.parameters, body.results))
        return {n: n for n, (old, new) in pairs if old is not new and old.type.size}
    found: dict[int, int] = {}
    taken: set[int] = set()
    for branch in op.regions if op.name == "case" else ():
        origins = _origins(branch)
        for n, result in enumerate(branch.results):
            operand = 1 + origins.get(result, -1)
            free = operand and operand not in taken and n not in found
            if free and result.type.size > _SMALL:
                found[n] = operand
                taken.add(operand)
    return found


def _origins(region: Region) -> dict[Value, int]:
    """For each value that is likely an edited parameter, that parameter's number."""
    origins = {value: n for n, value in enumerate(region.parameters)}
    for op in region.ops:
        if op.name in (*UPDATES, "while"):
            pairs = zip(op.results, op.operands)
            origins.update({new: origins[old] for new, old in pairs if old in origins})
        elif op.name == "case":
            alike = {x.type: origins[x] for x in op.operands if x in origins}
            origins.update({x: alike[x.type] for x in op.results if x.type in alike})
    return origins
