"""What a backend needs of a run's handling of signals."""

from edaforge.support.signals import (
    TERMINATIONS,
    Breakable,
    InterruptsHeld,
    handling_signals,
    interrupts_ignored,
    termination,
)

__all__ = [
    "TERMINATIONS",
    "Breakable",
    "InterruptsHeld",
    "handling_signals",
    "interrupts_ignored",
    "termination",
]
