"""What a backend needs of the clock, so that a worker's compiling counts towards no time limit."""

from edaforge.support.clock import clock_paused, count_pauses_in

__all__ = ["clock_paused", "count_pauses_in"]
