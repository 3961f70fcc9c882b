"""Runs pyrefly on one target's sources, seeing only the files of its dependencies."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


def _config(search_path: Sequence[str], python: str, strict: bool) -> str:
    # With no configuration file pyrefly takes a lenient preset.
    settings = {
        "search-path": [os.path.abspath(folder) for folder in search_path],
        "site-package-path": [],
        "skip-interpreter-query": True,
        "disable-search-path-heuristics": True,
        "disable-project-excludes-heuristics": True,
        "use-ignore-files": False,
        "python-version": python,
        "python-platform": "linux",
    }
    lines = [
        f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in settings.items()
    ]
    if strict:
        lines += [
            "[errors]",
            "implicit-any-parameter = true",
            "unannotated-return = true",
        ]
    return "\n".join(lines) + "\n"


def faults(
    pyrefly: Path,
    sources: Sequence[str],
    search_path: Sequence[str],
    python: str,
    strict: bool,
) -> str | None:
    """pyrefly's report with the cure, or None if the types are right."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "pyrefly.toml")
        config.write_text(_config(search_path, python, strict), encoding="utf-8")
        command = [
            pyrefly,
            "check",
            f"--config={config}",
            "--threads=1",
            "--summary=none",
        ]
        command += ["--progress-bar=no", "--color=never", "--", *sources]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if not done.returncode:
        return None
    return (
        f"{done.stdout}{done.stderr}{', '.join(sources)}: the type check failed. "
        "Correct the code or its annotations at the lines above."
    )
