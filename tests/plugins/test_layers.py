"""Built-in plugins have no privileges."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
PUBLIC = {"compiled", "files", "inference", "models", "parallel", "score", "terms"}


def imports_under(folder):
    """The dotted name of everything that the folder's modules import."""
    names = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names |= {tuple(f"{start}{alias.name}".split(".")) for alias in node.names}
    return names


def is_public(path):
    if any(part.startswith("_") for part in path):
        return False
    return len(path) <= 2 or (path[1] in PUBLIC and (len(path) == 3 or path[1] == "models"))


def test_plugins_import_only_public_names():
    ours = {path for path in imports_under("plugins") if path[0] == "edaforge"}
    assert ours
    assert not {path for path in ours if not is_public(path)}
