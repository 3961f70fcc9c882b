"""Reads, sums and writes the line records of LCOV files."""

from collections.abc import Iterable, Mapping

# How often each line ran, by file.
Counts = dict[str, dict[int, int]]


def parse(lines: Iterable[str]) -> Counts:
    """Sums the records in `lines`, in which a file may come several times."""
    counts: Counts = {}
    current: dict[int, int] = {}
    for line in lines:
        key, _, value = line.rstrip("\n").partition(":")
        if key == "SF":
            current = counts.setdefault(value, {})
        elif key == "DA":
            number, hits = map(int, value.split(",")[:2])
            current[number] = current.get(number, 0) + hits
    return counts


def covered(lines: Mapping[int, int]) -> int:
    return sum(hits > 0 for hits in lines.values())


def render(counts: Counts) -> str:
    rows = []
    for path, lines in sorted(counts.items()):
        rows.append(f"SF:{path}")
        rows += [f"DA:{number},{hits}" for number, hits in sorted(lines.items())]
        rows += [f"LH:{covered(lines)}", f"LF:{len(lines)}", "end_of_record"]
    return "".join(row + "\n" for row in rows)
