"""For plugins: read an instance file, which may be compressed."""

from edaforge.support.files import read_text

__all__ = ["read_text"]
