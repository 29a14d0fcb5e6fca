import pytest

import edaforge as ef


@pytest.fixture(scope="session")
def from_text(tmp_path_factory):
    """Builds a problem from the text of its file."""
    folder = tmp_path_factory.mktemp("instances")

    def build(name, text, file="instance.txt", **options):
        (folder / file).write_bytes(text.encode())
        return ef.plugin(name, file=folder / file, **options)

    return build
