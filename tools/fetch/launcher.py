"""Installs Bazel and the rule sets, and writes the settings that tools/bazel runs with."""

import json
import shlex
from pathlib import Path

from tools.fetch import cache, conda, rule_sets

_ROOT = Path(__file__).parents[2]
_LOCK = _ROOT / "third_party/bazel/lock.json"


def _check_version() -> str:
    wanted = (_ROOT / ".bazelversion").read_text().strip()
    (locked,) = (
        p["version"] for p in json.loads(_LOCK.read_text()) if p["name"] == "bazel"
    )
    if wanted != locked:
        raise cache.FetchError(
            f".bazelversion asks for Bazel {wanted}, but the lock holds {locked}. "
            "Run tools/update_locks bazel."
        )
    return wanted


def _bazelrc(prefix: Path, modules: Path) -> str:
    # Bazel's helper programs find their libraries only from inside the prefix.
    (install_base,) = (prefix / "share/bazel/install").glob("*/A-server.jar")
    lines = [
        ("startup", f"--install_base={install_base.parent}"),
        ("startup", f"--server_javabase={prefix / 'lib/jvm'}"),
        # The sandbox would hide a cache that lies under /tmp.
        ("build", f"--sandbox_add_mount_pair={cache.root()}"),
        # Else Bazel downloads rule sets for a WORKSPACE file even where there is none.
        ("common", "--noenable_workspace"),
    ]
    lines += [
        ("common", f"--override_module={module.parent.name}={module.parent}")
        for module in sorted(modules.glob("*/MODULE.bazel"))
    ]
    return "".join(f"{command} {shlex.quote(option)}\n" for command, option in lines)


def prepare(settings: Path) -> None:
    """Fills `settings` with a bazelrc, and links to Bazel's prefix and the rule sets."""
    version = _check_version()
    archive = rule_sets.choose_archive()
    cache.say(f"setting up Bazel {version} in {cache.root()}")
    prefix = conda.prefix(_LOCK)
    if archive is None:
        cache.say("rule sets: Bazel's central registry (JAXFORGE_RULE_SETS=registry)")
        modules = cache.ensure(
            cache.entry("rule_sets", "registry", None), lambda _: None
        )
    else:
        cache.say("rule sets: Debian's copies (JAXFORGE_RULE_SETS=debian)")
        modules = rule_sets.install(archive)

    def fill(folder: Path) -> None:
        (folder / "bazel").symlink_to(prefix)
        (folder / "rule_sets").symlink_to(modules)
        (folder / "bazelrc").write_text(_bazelrc(prefix, modules))

    cache.ensure(settings, fill)
