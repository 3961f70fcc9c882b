"""The wheel hooks, over a launcher that records its call and copies small wheels."""

import email
import hashlib
import os
import signal
import subprocess
import sys
import time

import pip
import pytest

from tests import checkout
from tests.wheels.pep517 import trees
from tools import environments, runfiles
from wheels import archive
from wheels.pep517 import backend, bazel, progress, pythons

PYTHON = "cp{}{}".format(*sys.version_info)
TAG = f"{PYTHON}-{PYTHON}-linux_x86_64"
JAXLIB = f"jaxlib-1.9+forge-{TAG}.whl"
LAUNCHER = r"""
if [[ ${!#} == shutdown ]]; then echo "$1" >> ../shutdowns; exit; fi
printf '%s\n' "$@" >> ../arguments
env -0 > ../variables
base=${1#--output_base=}
mkdir -p "$base/outputs" "${!#}"
touch "$base/outputs/file"
ln -s "$PWD/jax" "$base/outputs/link"
chmod 555 "$base/outputs"
cp ../made/*.whl "${!#}"
echo "[1 / 2] Compiling"
"""


def make_wheel(folder, name, tag, headers="", code=""):
    info = f"{name}-1.9+forge.dist-info"
    members = {
        f"{name}/__init__.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.9+forge\n"
        f"{headers}\nAbout\n\nit.\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    path = folder / f"{name}-1.9+forge-{tag}.whl"
    archive.write(path, {key: text.encode() for key, text in members.items()})


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "a home"
    root = trees.make(home / "tree")
    checkout.copy(root, "tools/fetch/host.sh")
    (root / "tools/bazel").write_text(LAUNCHER)
    (home / "made").mkdir()
    make_wheel(
        home / "made", "jax", "py3-none-any", "Requires-Dist: jaxlib==1.9+forge\n"
    )
    make_wheel(home / "made", "jaxlib", TAG)
    monkeypatch.chdir(root)
    monkeypatch.setenv("JAXFORGE_CACHE", str(home / "cache"))
    monkeypatch.delenv(bazel.OPTIONS_VARIABLE, raising=False)
    monkeypatch.setattr(progress, "_TERMINAL", str(home / "terminal"))
    return home


def build(home, settings=None):
    return home / "out" / backend.build_wheel(str(home / "out"), settings)


def arguments(home):
    return (home / "arguments").read_text().splitlines()


def test_jax_requires_the_cached_jaxlib(home):
    wheel = build(home)
    assert wheel.name == f"jax-1.9+forge-{TAG}.whl"
    members = archive.read(wheel)
    assert members["jax-1.9+forge.dist-info/WHEEL"].endswith(
        f"e\nTag: {TAG}\n".encode()
    )
    metadata = email.message_from_bytes(members["jax-1.9+forge.dist-info/METADATA"])
    digest = hashlib.sha256((home / "made" / JAXLIB).read_bytes()).hexdigest()
    kept = home / "cache/source_installs" / digest / JAXLIB
    assert metadata.get_all("Requires-Dist") == [
        f"jaxlib @ {kept.as_uri()}#sha256={digest}",
        "jaxlib==1.9+forge",
    ]
    assert metadata.get_payload() == "About\n\nit.\n"


def test_cache_mends_a_damaged_wheel_and_keeps_an_older_one(home):
    first = (home / "made" / JAXLIB).read_bytes()
    build(home)
    (kept,) = home.glob("cache/source_installs/*/*")
    kept.write_bytes(b"damaged")
    build(home)
    make_wheel(home / "made", "jaxlib", TAG, code="changed = True")
    build(home)
    contents = {path.read_bytes() for path in home.glob("cache/source_installs/*/*")}
    assert contents == {first, (home / "made" / JAXLIB).read_bytes()}


def test_pip_builds_once_and_installs_two_distributions(home):
    root = home / "tree"
    sources = ["pyproject.toml", "wheels/archive.py", "wheels/errors.py"]
    modules = ["backend", "bazel", "pairing", "progress", "pythons"]
    checkout.copy(root, *sources, *(f"wheels/pep517/{name}.py" for name in modules))
    runner = f"{pip.__path__[0]}/__pip-runner__.py"
    environments.run([sys.executable, "-m", "venv", "--without-pip", "env"], home)
    # A Python that says it has pip, for a sandbox whose PATH has none.
    checkout.write(home, {"bin/python3": "#!/bin/sh\necho usable\n"})
    (home / "bin/python3").chmod(0o755)
    variables = environments.clean_variables()
    variables["PATH"] = f"{home / 'bin'}:{variables['PATH']}"
    command = [home / "env/bin/python", runner, "--no-cache-dir"]
    environments.run([*command, "install", "--no-index", "."], root, variables)
    environments.run([*command, "check"], home, variables)
    installed = {path.name for path in home.glob("env/lib/*/site-packages/*.dist-info")}
    assert installed == {"jax-1.9+forge.dist-info", "jaxlib-1.9+forge.dist-info"}
    assert arguments(home).count("//wheels:release") == 1

    again = [*command, "install", "-v", "--no-index", "."]
    assert "another build" not in environments.run(again, root, variables)
    make_wheel(home / "made", "jaxlib", TAG, code="changed = True")
    assert "another build of jaxlib" in environments.run(again, root, variables)


def test_options_stay_text_and_cannot_change_the_python(home, monkeypatch):
    monkeypatch.setenv(bazel.OPTIONS_VARIABLE, "'--disk_cache=a b' --config=py27")
    build(home, {"bazel-options": ["--jobs=1", "'--define=x=$(id);*'"]})
    words = arguments(home)
    assert (home / "shutdowns").read_text().splitlines() == words[:1]
    assert "--experimental_convenience_symlinks=ignore" in words
    assert words[-9:-3] == [
        *("--disk_cache=a b", "--config=py27", "--jobs=1", "--define=x=$(id);*"),
        *(f"--config=py{PYTHON[2:]}", "//wheels:release"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"bazel": "x"}, "Known: bazel-options"), ({"bazel-options": "'"}, "cannot read")],
)
def test_bad_settings_are_refused(home, settings, message):
    with pytest.raises(SystemExit, match=message):
        build(home, settings)


def test_build_isolation_does_not_reach_the_launcher(home, monkeypatch):
    for name in ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER", "PIP_CERT"):
        monkeypatch.setenv(name, "1")
    build(home)
    lines = (home / "variables").read_text().split("\0")[:-1]
    seen = dict(line.split("=", 1) for line in lines)
    assert not seen.keys() & {"PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER"}
    assert seen["PIP_CERT"] == "1"
    assert seen["PATH"].endswith(os.path.dirname(sys.executable))


@pytest.mark.parametrize(("status", "required"), [(0, []), (2, ["pip"])])
def test_pip_is_required_only_where_there_is_none(home, status, required):
    host = home / "tree/tools/fetch/host.sh"
    host.unlink()
    host.write_text(f"find_host_python() {{ exit {status}; }}")
    assert backend.get_requires_for_build_wheel() == required


def test_progress_reaches_the_front_end_and_the_terminal(home, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    build(home)
    assert "[1 / 2] Compiling" in capsys.readouterr().err
    assert "[1 / 2] Compiling" in (home / "terminal").read_text()


def test_output_base_is_removed_after_success_and_failure(home):
    (home / "tree/jax").chmod(0o755)
    build(home)
    (home / "tree/tools/bazel").write_text(LAUNCHER + "exit 7")
    with pytest.raises(SystemExit, match="failed with status 7"):
        build(home)
    assert not list((home / "cache/source_builds").iterdir())
    assert len((home / "shutdowns").read_text().splitlines()) == 2
    assert (home / "tree/jax").stat().st_mode & 0o777 == 0o755


def test_termination_ends_bazel_and_cleans_up(home):
    ending = "echo $$ > ../staged; mv ../staged ../pid; exec sleep 600"
    (home / "tree/tools/bazel").write_text(LAUNCHER + ending)
    code = "from wheels.pep517 import backend; backend.build_wheel('out')"
    with subprocess.Popen(
        [sys.executable, "-c", code],
        env=os.environ | {"PYTHONPATH": str(runfiles.REPOSITORY)},
        start_new_session=True,
    ) as process:
        while not (home / "pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert (home / "shutdowns").exists()
    assert not os.path.exists(f"/proc/{int((home / 'pid').read_text())}")
    assert not list((home / "cache/source_builds").iterdir())


@pytest.mark.parametrize("version", ["3.1", "3.10", "3.15", "3.14t", "3.11 (PyPy)"])
def test_unsupported_python_is_refused_before_any_build(home, monkeypatch, version):
    monkeypatch.setattr(pythons, "running", lambda: version)
    for hook in (backend.get_requires_for_build_wheel, lambda: build(home)):
        with pytest.raises(SystemExit, match="CPython 3.11, 3.12, 3.13, 3.14"):
            hook()
    assert not (home / "arguments").exists()


def test_the_real_bazelrc_lists_this_python():
    pythons.require_supported(runfiles.REPOSITORY, pythons.running())


def test_editable_install_names_the_alternative():
    with pytest.raises(SystemExit, match="//tools:venv"):
        backend.build_editable("out")
