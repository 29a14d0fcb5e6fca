"""How the kernels that work on factor graphs are compiled.

None of them allocates, so numba's reference counting is off. It would otherwise touch every
array of a NamedTuple at each call and each slice, which costs more than a small factor's update.
"""

import functools

import numpy as np

from edaforge.support import compiling as compiled

kernel = functools.partial(compiled.kernel, _nrt=False)

#: For kernels that follow edges and branch, where vector instructions only cost compile time.
scalar_kernel = functools.partial(kernel, vectorise=False)

#: For functions that only kernels call.
helper = functools.partial(kernel, no_cpython_wrapper=True)
inline = functools.partial(helper, forceinline=True)

#: For helpers that return a slice, which numba allows here only if it pastes them into the caller.
view = functools.partial(helper, inline="always")

#: numba tests a signed index for being negative. In short loops the test outweighs the work.
index = np.uint64
