"""Which backend a piece of work runs on."""

from edaforge.parallel.backend import Backend
from edaforge.plugin.choosing import Plugins, instantiate
from edaforge.plugin.registry import plugin
from edaforge.support.errors import InputError


def choose_backend(
    plugins: Plugins = None,
    workers: int | None = None,
    *,
    compiled: bool = True,
    stoppable: bool = False,
) -> Backend:
    """The backend among `plugins`, or else the one that makes best use of `workers`.

    Compiled work releases the interpreter lock and runs on threads; Python needs processes.
    So do calls that must be `stoppable`, even one at a time.
    """
    for part in instantiate(plugins):
        if isinstance(part, Backend):
            if workers is not None:
                raise InputError(f"Give either workers={workers} or backend '{part.name}'.")
            return part
    if workers is None or workers == 1:
        return plugin("processes", workers=1) if stoppable else plugin("serial")
    count = None if workers == -1 else workers
    return plugin("threads" if compiled else "processes", workers=count)
