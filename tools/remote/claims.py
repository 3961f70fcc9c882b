"""What must be true of remote builds. Each function returns its figures, or raises."""

from collections.abc import Collection, Mapping

from tools.remote import builds, processes

LEAST_HIT_RATE = 0.95


def nothing_ran_locally(report: builds.Report) -> str:
    elsewhere = report.runners.keys() - {builds.REMOTE, builds.CACHE_HIT}
    if elsewhere or not report.runners[builds.REMOTE]:
        raise processes.ClusterError(
            f"the workers did not run every action: {dict(report.runners)}"
        )
    return f"{report.runners[builds.REMOTE]} actions ran on the workers, and none here"


def passed(report: builds.Report, tests: Collection[str]) -> str:
    if missing := sorted(set(tests) - report.passed_tests):
        raise processes.ClusterError(f"did not pass remotely: {', '.join(missing)}")
    return f"{len(tests)} test targets passed there"


def same_wheels(local: Mapping[str, str], remote: Mapping[str, str], count: int) -> str:
    if len(local) != count or local != remote:
        raise processes.ClusterError(
            f"expected {count} equal wheels.\nLocal: {local}\nRemote: {remote}"
        )
    sums = "".join(f"\n  {digest}  {name}" for name, digest in sorted(local.items()))
    return f"the wheels equal the local ones:{sums}"


def mostly_cached(report: builds.Report) -> str:
    hits, total = report.runners[builds.CACHE_HIT], report.runners.total()
    figures = f"a second checkout had {hits} cache hits in {total} actions"
    if not total or hits / total < LEAST_HIT_RATE:
        raise processes.ClusterError(f"{figures}: under {LEAST_HIT_RATE:.0%}")
    return f"{figures} ({hits / total:.1%})"
