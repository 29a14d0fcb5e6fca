import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from edaforge.cli import main
from edaforge.plugin.registry import registry
from tests.benchmarks.harness import instance_folder

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
# `--hypothesis-profile explore` looks for new failures.
settings.register_profile(
    "explore", settings.get_profile("seeded"), derandomize=False, max_examples=300
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def instances() -> Path:
    """The folder of public problem instances, which the project does not ship."""
    folder = instance_folder()
    if folder is None:
        pytest.skip("no public instances: set EDAFORGE_INSTANCES to their folder")
    return folder


@pytest.fixture
def own_registry(monkeypatch):
    """Plugins that a test loads are gone after it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    registry.cache_clear()
    yield
    registry.cache_clear()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch, own_registry):
    """Runs the command line in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
