import collections
import json
import types

import pytest

from tools.remote import builds, claims, processes, sabotage


def report(remote=0, hits=0, passed=(), **others):
    runners = {"remote": remote, "remote cache hit": hits, **others}
    return builds.Report(+collections.Counter(runners), frozenset(passed))


def test_events_are_summarised():
    counts = {
        "total": 12,
        "internal": 5,
        "remote": 4,
        "remote cache hit": 2,
        "local": 1,
    }
    runners = [{"name": name, "count": count} for name, count in counts.items()]
    events = [{"buildMetrics": {"actionSummary": {"runnerCount": runners}}}, {}]
    events += [
        {"id": {"testSummary": {"label": label}}, "testSummary": {"overallStatus": end}}
        for label, end in [("//:a", "PASSED"), ("//:b", "FLAKY")]
    ]
    expected = report(remote=4, hits=2, local=1, passed=["//:a"])
    assert builds.read_events(map(json.dumps, events)) == expected


def test_true_claims_give_their_figures():
    assert "40 actions" in claims.nothing_ran_locally(report(remote=40, hits=1))
    assert "95.0%" in claims.mostly_cached(report(remote=1, hits=19))
    assert "1 test" in claims.passed(report(passed=["//:a"]), ["//:a"])
    assert "12  a.whl" in claims.same_wheels({"a.whl": "12"}, {"a.whl": "12"}, 1)


@pytest.mark.parametrize(
    "claim, arguments",
    [
        (claims.nothing_ran_locally, [report(remote=40, local=1)]),
        (claims.nothing_ran_locally, [report(hits=40)]),
        (claims.mostly_cached, [report(remote=1, hits=18)]),
        (claims.mostly_cached, [report(local=2, hits=19)]),
        (claims.mostly_cached, [report()]),
        (claims.passed, [report(passed=["//:a"]), ["//:a", "//:b"]]),
        (claims.same_wheels, [{"a.whl": "12"}, {"a.whl": "13"}, 1]),
        (claims.same_wheels, [{"a.whl": "12"}, {"b.whl": "12"}, 1]),
        (claims.same_wheels, [{}, {}, 2]),
    ],
)
def test_false_claims_fail(claim, arguments):
    with pytest.raises(processes.ClusterError):
        claim(*arguments)


class FakeCluster:
    def __init__(self):
        self.programs = {"worker1": "python", "worker2": "ld"}
        self.workers = [
            types.SimpleNamespace(
                name=name, is_running_program=lambda p, n=name: self.programs[n] == p
            )
            for name in self.programs
        ]
        self.jobs = [["job", "3", "1", "", "worker2"]]
        self.history = []

    def require_running(self):
        pass

    def query(self, statement):
        return self.jobs

    def kill_worker(self, worker):
        self.history.append(worker.name)

    def start_worker(self):
        self.history.append("started")


def test_one_compiling_worker_is_killed_and_its_action_must_run_again():
    cluster = FakeCluster()
    saboteur = sabotage.Sabotage(cluster)
    saboteur.attempt()
    with pytest.raises(processes.ClusterError, match="no worker was killed"):
        saboteur.outcome()

    cluster.programs["worker2"] = "cc1plus"
    saboteur.attempt()
    saboteur.attempt()
    assert cluster.history == ["worker2", "started"]
    for state in (["3", "2", ""], ["4", "1", "0"], ["4", "5", "10"]):
        cluster.jobs = [["job", *state, ""]]
        with pytest.raises(processes.ClusterError, match="not run again"):
            saboteur.outcome()
    cluster.jobs = [["job", "4", "2", "0", ""]]
    assert "try 2 succeeded" in saboteur.outcome()


def test_killing_stops_if_the_server_never_lists_the_action():
    cluster = FakeCluster()
    cluster.programs["worker1"] = "cc1plus"
    saboteur = sabotage.Sabotage(cluster)
    with pytest.raises(processes.ClusterError, match="no action on any killed"):
        for _ in range(10):
            saboteur.attempt()
    assert cluster.history.count("worker1") == 3
