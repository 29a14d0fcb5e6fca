import pytest

import edaforge as ef


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    """They take most of the time, and the tests of the plots and of the command draw them."""
    monkeypatch.setattr(ef.Comparison, "write_plot", lambda *arguments: None)
