"""The validation action of a checked Python target. See tools/rules/checked_library.bzl."""

import argparse
import json
import sys
from pathlib import Path

from tools.checks import dependencies, layers, type_check


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--request", type=json.loads, required=True)
    parser.add_argument("--stamp", type=Path, required=True)
    parser.add_argument("--owners", nargs="*", default=[])
    parser.add_argument("--search-path", nargs="*", default=[])
    parser.add_argument("--pyrefly", type=Path)
    arguments = parser.parse_args()
    request = arguments.request

    target = dependencies.Target(
        label=request["label"],
        layer=request["layer"],
        sources=request["sources"],
        deps=request["deps"],
        owners=dict(line.split(" ", 1) for line in arguments.owners),
        generated_build_file=request["generated_build_file"],
    )
    table = layers.Layers(request["layers"], request["jaxlib_importers"])
    if faults := list(dependencies.faults(target, table)):
        sys.exit("\n".join(dict.fromkeys(faults)))
    if arguments.pyrefly:
        strict = request["types"] == "strict"
        report = type_check.faults(
            arguments.pyrefly,
            [*target.sources],
            arguments.search_path,
            request["python"],
            strict,
        )
        if report:
            sys.exit(report)
    arguments.stamp.touch()


if __name__ == "__main__":
    main()
