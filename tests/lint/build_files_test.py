import pytest

from tests import checkout
from tools import runfiles
from tools.build_files import plan


@checkout.needs_bazel
def test_every_file_has_an_up_to_date_target(tmp_path):
    found = plan.make(checkout.copy(tmp_path), runfiles.path("BUILDIFIER"))
    stale = [
        f"{path.relative_to(tmp_path)} is stale or missing: a file there has no target, "
        "or its imports changed. Run `tools/bazel run //tools:sync_build`."
        for path in found.changes
    ]
    if problems := found.faults + stale:
        pytest.fail("\n".join(problems), pytrace=False)
