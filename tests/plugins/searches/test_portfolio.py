import math
from collections import Counter

import numpy as np
import pytest

import edaforge as ef

SPACE = ef.Real(0, 1, 3)


class Scripted(ef.Search):
    """Proposes `size` random rows whose first variable is `mark`, and checks what comes back."""

    domains = None
    remembers = ("pending", "told", "unasked")

    def __init__(self, mark, size=1, status=lambda self, context: ef.Status()):
        super().__init__()
        self.mark, self.size, self.report = mark, size, status
        self.pending = self.told = self.unasked = 0

    def ask(self, count, context):
        rows = context.space.sample(self.size, context.rng)
        rows[:, 0] = self.mark
        self.pending += 1
        return ef.Proposal(rows, memo=rows.copy())

    def tell(self, outcomes, context):
        assert np.array_equal(outcomes.evaluated.x, outcomes.memo)
        self.pending -= 1
        self.told += outcomes.spent
        self.unasked += len(outcomes.unasked or ())

    def status(self, context):
        return self.report(self, context)


def asking(share):
    return lambda self, context: ef.Status(share=share)


def run(members, budget=600, objective=lambda x: 0.0, options=None, **keywords):
    """The marks of the evaluated rows, in order, and the optimizer."""
    portfolio = ef.plugin("portfolio", members=members, **options or {})
    optimizer = ef.Optimizer(SPACE, plugins=portfolio, max_evaluations=budget, rng=0, **keywords)
    marks = []
    while not optimizer.done:
        xs = optimizer.ask()[: 1 if "in_flight" in keywords else None]
        marks += xs[:, 0].tolist()
        optimizer.tell(xs, [objective(x) for x in xs])
    return marks, optimizer


@pytest.mark.parametrize("keywords", [{}, {"in_flight": 20}])
def test_evaluations_follow_the_shares_whatever_the_size_of_proposals(keywords):
    members = [Scripted(0, 1, asking(1)), Scripted(0.5, 10, asking(2)), Scripted(1, 3, asking(3))]
    counts = Counter(run(members, options={"adaptation": 1}, **keywords)[0])
    assert [counts[mark] for mark in (0, 0.5, 1)] == pytest.approx([100, 200, 300], abs=10)


def test_the_option_shares_multiplies_them():
    members = [Scripted(0), Scripted(0.5), Scripted(1)]
    counts = Counter(run(members, options={"shares": "3,0,1", "adaptation": 1})[0])
    assert counts == {0: 450, 1: 150}


def test_a_member_sits_out_and_wakes_with_nothing_owed():
    late = Scripted(1, 1, lambda self, context: ef.Status(share=float(context.nfev >= 300)))
    marks, _ = run([Scripted(0), late])
    assert sum(marks[:300]) == 0
    assert sum(marks[300:400]) == pytest.approx(50, abs=2)


def test_a_member_joins_after_its_delay():
    marks, _ = run([Scripted(0), Scripted(1)], options={"delays": [0, 200], "adaptation": 1})
    assert (sum(marks[:200]), sum(marks[200:])) == (0, 200)


def test_an_infinite_share_goes_first_and_is_not_charged():
    urgent = Scripted(1, 1, lambda self, _: ef.Status(share=math.inf if self.told < 50 else 1))
    marks, _ = run([Scripted(0), urgent], options={"adaptation": 1})
    assert sum(marks[:50]) == 50
    assert sum(marks[50:150]) == 50


def test_it_finishes_with_its_last_member():
    def until(count):
        return lambda self, context: ef.Status(finished=self.told >= count, share=0)

    marks, optimizer = run([Scripted(0, 1, until(5)), Scripted(1, 1, until(30))])
    assert Counter(marks) == {0: 5, 1: 30}
    assert optimizer.result.message == "The search has finished."


def test_a_waiting_member_is_passed_over():
    def one_at_a_time(self, context):
        assert self.pending <= 1
        return ef.Status(waiting=self.pending > 0)

    marks, _ = run([Scripted(1, 2, one_at_a_time), Scripted(0)], in_flight=20)
    assert 40 <= sum(marks) <= 80


def test_an_urgent_member_holds_the_others_up_while_it_waits():
    urgent = Scripted(1, 2, lambda self, _: ef.Status(waiting=self.pending > 0, urgent=True))
    marks, _ = run([urgent, Scripted(0)], in_flight=20)
    assert sum(marks) == pytest.approx(300, abs=10)


def test_the_member_that_gains_gets_more():
    falling = iter(range(0, -1000, -1))
    marks, _ = run([Scripted(0), Scripted(1)], objective=lambda x: next(falling) if x[0] else 1)
    assert 0.7 < np.mean(marks) < 16 / 17


def test_every_member_hears_of_the_starting_points():
    _, optimizer = run([Scripted(0), Scripted(1)], budget=20, x0=np.full((2, 3), [[0.2], [0.3]]))
    assert [member.unasked for member in optimizer.composition.search.parts] == [2, 2]


def test_the_history_names_the_member():
    marks, optimizer = run([Scripted(0), Scripted(1)], budget=20)
    assert optimizer.result.history["member"].tolist() == marks


@pytest.mark.parametrize(("trust", "shown"), [(0.9, 1), (0.2, 0)])
def test_the_result_has_the_most_trusted_model(trust, shown):
    models = [ef.plugin("univariate").learn(np.eye(3), SPACE) for _ in range(2)]
    members = [
        Scripted(0),
        Scripted(0.5, 1, lambda *_: ef.Status(model=models[0])),
        Scripted(1, 1, lambda *_: ef.Status(model=models[1], trust=trust)),
    ]
    assert run(members, budget=5)[1].result.model is models[shown]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one search"),
        ({"members": "eda,pls"}, "'pls' is a sampler"),
        ({"members": "eda,eda", "shares": "1"}, "2 numbers"),
        ({"members": "eda,eda", "shares": [1, -1]}, "2 numbers"),
        ({"members": "eda,eda", "shares": "a,b"}, "2 numbers"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((ef.InputError, ef.PluginError), match=message):
        ef.Optimizer(SPACE, plugins=ef.plugin("portfolio", **options))
