import numpy as np

import edaforge as ef
from edaforge.data.measurements import CallStatus, Measurements
from edaforge.run.pace import Pace


def pace_after(*seconds, status=None):
    pace = Pace(ef.FunctionProblem(sum, ef.Binary(3), "minimize", vectorized=False), 3)
    for each in seconds:
        pace.note(Measurements(np.zeros(len(each)), status=status, seconds=np.array(each)), 1)
    return pace


def test_a_call_that_was_given_up_does_not_lengthen_the_wait_for_others():
    status = np.array([CallStatus.OK, CallStatus.TIMEOUT], np.uint8)
    assert pace_after([1.0, 60.0], status=status).longest_call == 1.0


def test_two_slow_calls_start_the_workers_but_a_slow_first_call_does_not():
    with ef.plugin("processes", workers=2) as backend:
        stream = backend.stream(sum, ef.Shared(None))
        assert not pace_after([0.02], [1e-5]).is_ready(stream, 4)
        assert pace_after([0.01], [0.01]).is_ready(stream, 4)
