"""Finds the commit that a source tree holds."""

import dataclasses
import datetime
import re
import shutil
import subprocess
from pathlib import Path

from wheels import errors

# `git archive` and the source distribution fill this file in.
ARCHIVE_FILE = ".git_archival.txt"


@dataclasses.dataclass(frozen=True)
class Commit:
    sha: str
    date: datetime.datetime
    modified: bool = False

    def __str__(self) -> str:
        return self.sha + "-dirty" * self.modified

    def archive_text(self) -> str:
        return f"node: {self}\nnode-date: {self.date.isoformat()}\n"


def _git(root: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise errors.ReleaseError(f"git cannot read {root}: {done.stderr.strip()}")
    return done.stdout


def _parse(text: str, modified: bool = False) -> Commit | None:
    node = re.search(r"^node: ([0-9a-f]{40,64})(-dirty)?\s*$", text, re.MULTILINE)
    date = re.search(r"^node-date: (\d\S+)", text, re.MULTILINE)
    if node is None or date is None:
        return None
    when = datetime.datetime.fromisoformat(date[1]).astimezone(datetime.UTC)
    return Commit(node[1], when, modified or bool(node[2]))


def find(root: Path) -> Commit | None:
    """From git if `root` is a checkout, else from its archive file, else None."""
    # An archive may be unpacked inside some other checkout, so git is not asked first.
    if (root / ".git").exists() and shutil.which("git"):
        if _git(root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD"):
            layout = "--format=node: %H%nnode-date: %cI"
            head = _git(root, "log", "-1", "--no-show-signature", layout)
            # A new file can reach a wheel only through a changed BUILD file.
            changes = _git(root, "status", "--porcelain", "--untracked-files=no")
            return _parse(head, modified=bool(changes))
    if (root / ARCHIVE_FILE).exists():
        return _parse((root / ARCHIVE_FILE).read_text(encoding="utf-8-sig"))
    return None
