import pytest

import edaforge as ef

SPACE = ef.Real(0, 1, 3)


class Brief(ef.Search):
    """Finishes after three generations. Its rows show its population and its restarts."""

    remembers = ("generations",)
    generations = 0

    def prepare(self, setting):
        self.size, self.restarts = setting.population or 2, setting.restarts

    def ask(self, count, context):
        rows = context.space.sample(self.size, context.rng)
        rows[:, :2] = self.size / 100, self.restarts / 100
        return rows

    def tell(self, outcomes, context):
        assert len(outcomes.evaluated) == self.size
        self.generations += 1

    def status(self, context):
        return ef.Status(finished=self.generations >= 3, population_size=self.size)


def finish(optimizer, objective=lambda x: 0.0, most=None):
    seen = []
    while not optimizer.done and len(seen) != most:
        xs = optimizer.ask()[:1]
        optimizer.tell(xs, [objective(x) for x in xs])
        seen += xs[:, :2].tolist()
    return seen


def test_a_finished_search_starts_afresh_with_a_larger_population():
    search = ef.plugin("restarting", search=Brief(), factor=3, restarts=2)
    optimizer = ef.Optimizer(SPACE, plugins=search, rng=0)
    assert finish(optimizer) == [[0.02, 0]] * 6 + [[0.06, 0.01]] * 18 + [[0.18, 0.02]] * 54
    assert optimizer.result.history["restarts"][-1] == 2


def test_outcomes_of_an_abandoned_search_do_not_reach_the_next():
    search = ef.plugin("restarting", search=Brief(), restarts=3)
    optimizer = ef.Optimizer(SPACE, plugins=search, in_flight=20, rng=0)
    assert {size for size, _ in finish(optimizer)} == {0.02, 0.04, 0.08, 0.16}


def test_a_stalled_eda_is_restarted():
    search = ef.plugin("restarting", search=ef.Eda(steps="univariate", population=4), patience=2)
    result = ef.minimize(lambda x: 0.0, SPACE, plugins=search, generations=7, rng=0)
    assert result.history["population"].tolist() == [4, 4, 8, 8, 8, 16, 16, 16]
    assert result.model is not None


@pytest.mark.parametrize("in_flight", [1, 12])
def test_a_portfolio_of_restarting_searches_resumes_exactly(tmp_path, in_flight):
    def plugins():
        eda = ef.Eda(steps="univariate", population=4)
        members = [
            ef.plugin("restarting", search=s, patience=2, restarts=4) for s in (Brief(), eda)
        ]
        return ef.plugin("portfolio", members=members)

    def start():
        keywords = {"max_evaluations": 150, "in_flight": in_flight, "rng": 1}
        return ef.Optimizer(SPACE, plugins=plugins(), **keywords)

    def objective(x):
        return round(abs(x[0] - 0.7), 1)

    broken = start()
    seen = finish(broken, objective, most=70)
    broken.save(tmp_path / "run")
    seen += finish(ef.Optimizer.load(tmp_path / "run", plugins=plugins()), objective)
    assert seen == finish(start(), objective)


def test_it_takes_one_search():
    with pytest.raises(ef.PluginError, match="must be one search"):
        ef.plugin("restarting", search="pls")
