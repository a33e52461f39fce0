import multiprocessing
import os
import threading

import pytest

from batman_env import Game, InputError, Rules
from batman_env.errors import AgentError
from batman_env.evaluation import evaluate, tournament
from batman_env.workers import payloads, pools
from batman_env.workers.local import ahead
from batman_env.workers.pools import open_workers
from tests.evaluation.agents import Chatterer, Crasher, Dicer, Quitter, Shouter, Staller


@pytest.mark.heavy
def test_processes_and_threads_give_what_one_core_gives(network_file, capfd, monkeypatch):
    rules, environment = Rules(2, max_turns=60), dict(os.environ)
    jobs = [
        {"agent": "detective", "baseline": "greedy", "precision": 0.008},
        {"agent": network_file, "against": "greedy", "sample": True, "games": 2100},
        {"agent": "search:5", "games": 70},
        {"agent": Dicer, "against": "greedy", "games": 70},
        {"agent": Chatterer, "games": 1},
        {"agent": Shouter, "games": 1},
        {"agent": "master", "against": "champion", "games": 600, "adjust_luck": True},
    ]
    with open_workers(2) as workers:
        shared = [evaluate(**job, rules=rules, workers=workers) for job in jobs]
        rated = tournament(["greedy", Dicer], rules, 8, workers=workers)
        with pytest.raises(AgentError, match=r"Crasher.*out of ideas") as caught:
            evaluate(Crasher, rules=rules, workers=workers)

        locked = Staller()
        locked.lock = threading.Lock()
        with pytest.raises(InputError, match="cannot be sent"):
            evaluate(locked, workers=workers)
    assert capfd.readouterr().out == ""
    assert not multiprocessing.active_children() and os.environ == environment

    monkeypatch.setattr(pools, "usable_cores", lambda: 3)
    for workers in (1, None):
        assert shared == [evaluate(**job, rules=rules, workers=workers) for job in jobs]
    assert rated == tournament(["greedy", Dicer], rules, 8)
    assert Game.from_record(caught.value.record).turns >= 5


def test_a_users_agent_is_asked_from_the_callers_thread_alone(monkeypatch):
    class Watched(Staller):
        def act(self, view):
            threads.add(threading.current_thread())
            return super().act(view)

    threads = set()
    monkeypatch.setattr(pools, "usable_cores", lambda: 2)
    for agent in (Watched, Watched()):
        evaluate("greedy", agent, Rules(2, max_turns=2), 70)
    assert threads == {threading.current_thread()}


def test_a_worker_that_dies_ends_the_work_with_an_error():
    with pytest.raises(ChildProcessError, match="died"):
        evaluate(Quitter, games=1, workers=2)


def test_only_a_few_tasks_are_started_ahead():
    tasks = iter(range(1000))
    assert next(ahead(tasks, lambda: 2)) == 0
    assert next(tasks) < 20


def test_a_worker_of_another_version_refuses_the_work():
    _, content = payloads.pack(max, 1, with_modules=False)
    with pytest.raises(InputError, match=r"this machine has 0\.0\.0"):
        payloads.answer(payloads.run(("0.0.0", content), 2))
