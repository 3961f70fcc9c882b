"""Seeded random IR programs, each with arguments and the results that it must give.

program = generate(seed)
problem = program.mismatch(execute(program.module, program.arguments))
"""

import dataclasses

from jaxlib.ir import printer
from jaxlib.ir.graph import Module, Region
from tests.jaxlib.compiler import random_programs_draft, random_programs_ops


@dataclasses.dataclass(frozen=True)
class Program:
    """A module, and in `expected` what the interpreter computes for each value."""

    module: Module
    expected: dict

    @property
    def arguments(self):
        return [self.expected[value].array for value in self.module.body.parameters]

    def mismatch(self, results):
        """Describes the first of `results` that is wrong, or returns None."""
        values = self.module.body.results
        if len(results) != len(values):
            return f"got {len(results)} results, not {len(values)}"
        for index, (value, result) in enumerate(zip(values, results)):
            if problem := self.expected[value].mismatch(result):
                return f"result {index}: {problem}"
        return None

    def excerpt(self, results, inputs=()):
        """Returns the part that computes `results`, with `inputs` made parameters."""
        needed, ops = dict.fromkeys(results), []
        for op in reversed(self.module.body.ops):
            if any(value in needed and value not in inputs for value in op.results):
                ops.append(op)
                needed.update(dict.fromkeys(op.operands))
        computed = {value for op in ops for value in op.results}
        parameters = tuple(
            v for v in self.expected if v in needed and v not in computed
        )
        body = Region(parameters, tuple(reversed(ops)), tuple(results))
        return Program(Module(self.module.name, body), self.expected)

    def __str__(self):
        lines = [line[:400] for line in printer.to_text(self.module).splitlines()]
        arguments = [
            f"%arg{i} = {a!r}" for i, a in enumerate(self.arguments) if a.size < 50
        ]
        return "\n".join(lines + arguments)


def generate(seed, large=False):
    """Returns a program. A `large` one has tensors that are worth several threads."""
    draft = random_programs_draft.Draft(seed, large)
    steps, weights = zip(*random_programs_ops.STEPS.values())
    count = draft.random.randint(1, 8 if large else 20)
    for step in draft.random.choices(steps, weights, k=count):
        step(draft)
    if not draft.expected:
        draft.pick()
    used = {value for op in draft.builder.region([]).ops for value in op.operands}
    values = list(draft.expected)
    # Most loose ends are results and the rest is dead code. Any value may be one as
    # well.
    results = draft.subset([v for v in values[:-1] if v not in used], 0.9) + values[-1:]
    results += draft.random.choices(values, k=draft.random.choice([0, 0, 1, 2]))
    module = draft.builder.module(f"seed_{seed}", draft.shuffled(results))
    return Program(module, draft.expected)


def minimize(program, fails):
    """Returns a small part of `program` that still `fails`."""
    while smaller := next(filter(fails, _smaller_programs(program)), None):
        program = smaller
    return program


def _smaller_programs(program):
    body = program.module.body
    for op in body.ops:
        part = program.excerpt(op.results)
        if len(part.module.body.ops) < len(body.ops):
            yield part
    if len(body.results) > 1:
        for index in range(len(body.results)):
            yield program.excerpt(body.results[:index] + body.results[index + 1 :])
    for op in reversed(body.ops):
        if not set(op.results) & set(body.results):
            yield program.excerpt(body.results, op.results)
