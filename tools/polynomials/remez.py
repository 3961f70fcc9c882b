"""Weighted minimax polynomials, by Remez's exchange algorithm on a fixed grid."""

from collections.abc import Callable, Sequence
from typing import Any

import mpmath

Real = Any  # An `mpmath.mpf`, which mpmath creates at run time.

_GRID_POINTS = 800
_MAX_EXCHANGES = 30
_MAX_TERMS = 32


def fit(
    sample: Callable[[Real], tuple[Real, Real]], low: float, high: float, bound: float
) -> tuple[list[float], float]:
    """The shortest polynomial whose weighted error on (low, high) is below `bound`.

    `sample(x)` gives the value to approximate and the weight of an error there. Returns
    the coefficients, constant term first, and the largest weighted error.
    """
    with mpmath.workdps(80):
        angles = (mpmath.pi * (i + 0.5) / _GRID_POINTS for i in range(_GRID_POINTS))
        xs = [low + (high - low) * (1 - mpmath.cos(angle)) / 2 for angle in angles]
        grid = [(x, *sample(x)) for x in xs]
        for terms in range(2, _MAX_TERMS):
            coefficients, error = _minimax(grid, terms, bound)
            if error < bound:
                return [float(c) for c in coefficients], float(error)
    raise ValueError(f"No polynomial of under {_MAX_TERMS} terms is within {bound}.")


def _minimax(
    grid: Sequence[tuple[Real, Real, Real]], terms: int, bound: float
) -> tuple[list[Real], Real]:
    reference = [(2 * i + 1) * len(grid) // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(_MAX_EXCHANGES):
        points = [grid[i] for i in reference]
        rows = [
            [x**power for power in range(terms)] + [(-1) ** i / weight]
            for i, (x, _, weight) in enumerate(points)
        ]
        *coefficients, level = mpmath.lu_solve(rows, [y for _, y, _ in points])
        # No polynomial of this length does better than the levelled error.
        if abs(level) >= bound:
            return coefficients, abs(level)
        errors = [(_evaluate(coefficients, x) - y) * weight for x, y, weight in grid]
        worst = max(map(abs, errors))
        if worst < 1.001 * abs(level):
            return coefficients, worst
        reference = _alternating_peaks(errors, terms + 1)
    raise ArithmeticError(f"The exchange did not converge for {terms} terms.")


def _evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    total = 0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    """The indices of `count` peaks of alternating sign, the highest among them."""
    peaks = [0]
    for index, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks
