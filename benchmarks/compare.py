"""Prints our step time and compile time beside those of upstream JAX 0.4.27."""

import argparse
import json
import math
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from tools import upstream

# Some machines pin OpenBLAS to old kernels. Neither side should be measured that way.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_ROWS = [
    ("digits MLP, training step", "step", "us", 1e6),
    ("digits MLP, trace and compile", "compile", "ms", 1e3),
]

Sample = Mapping[str, Any]


def _sample(use_upstream: bool) -> Sample:
    variables = {
        name: value for name, value in os.environ.items() if name not in _UNSET
    }
    output = upstream.run(
        "benchmarks.digits_step", [], upstream=use_upstream, variables=variables
    )
    return json.loads(output)


def agree(ours: Sample, theirs: Sample) -> bool:
    """Whether both began at the same loss, and trained to nearly the same one."""
    pairs = zip(ours["losses"], theirs["losses"], (1e-5, 1e-2), strict=True)
    return all(math.isclose(a, b, rel_tol=tolerance) for a, b, tolerance in pairs)


def table(ours: Sequence[Sample], theirs: Sequence[Sample]) -> str:
    lines = [f"{'':32}{'jaxforge':>12}{'JAX 0.4.27':>14}{'speed-up':>11}"]
    for title, key, unit, scale in _ROWS:
        a, b = (min(sample[key] for sample in side) * scale for side in (ours, theirs))
        lines.append(f"{title:32}{a:9.1f} {unit}{b:11.1f} {unit}{b / a:10.2f}x")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="//benchmarks:compare", description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="processes for each side")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    ours, theirs = [], []
    for run in range(1, runs + 1):
        print(f"run {run} of {runs}", file=sys.stderr)
        ours.append(_sample(use_upstream=False))
        theirs.append(_sample(use_upstream=True))
        if not agree(ours[-1], theirs[-1]):
            sys.exit(f"The results differ: ours {ours[-1]}, upstream's {theirs[-1]}")
    print(table(ours, theirs))
    print(
        f"Least of {runs} alternating processes, on {len(os.sched_getaffinity(0))} cores."
    )


if __name__ == "__main__":
    main()
