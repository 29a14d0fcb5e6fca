"""For plugins: compile a function with numba. Importing this module imports numba."""

from edaforge.support.compiling import inline, kernel, load_word, popcount, trailing_zeros

__all__ = ["inline", "kernel", "load_word", "popcount", "trailing_zeros"]
