"""For plugins: compile a function with numba. Importing this module imports numba."""

from edaforge.support.compiling import inline, kernel, load_word, popcount, trailing_zeros
from edaforge.support.lowering import passed_whole

__all__ = ["inline", "kernel", "load_word", "passed_whole", "popcount", "trailing_zeros"]
