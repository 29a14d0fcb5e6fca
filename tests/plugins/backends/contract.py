"""Checks that hold for every backend, whether it is called directly or inside an MPI launch."""

import os
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import edaforge as ef
from edaforge.parallel.backend import Unfinished


def whereabouts():
    return os.getpid(), threading.get_ident()


def scale(factors, block):
    time.sleep(0.002)
    return factors[: len(block)] * block


class Counted:
    """Numbers its copies, in each process that unpickles it."""

    arrivals = 0

    def __init__(self, copy=0):
        self.copy = copy

    def __reduce__(self):
        return _arrive, ()


def _arrive():
    Counted.arrivals += 1
    return Counted(Counted.arrivals)


def which_copy(counted, block):
    time.sleep(0.005)
    return whereabouts(), counted.copy


def outlast_others(common, block):
    """The slow block goes on until three quarters of the others are done."""
    folder, slow = common
    (folder / str(block)).touch()
    deadline = time.monotonic() + 30
    while block == slow and len(list(folder.iterdir())) < 30:
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Picky(Exception):
    """Plain pickling cannot rebuild this."""

    def __init__(self, code, place):
        super().__init__(f"code {code} at {place}")
        self.code = code
        self.lock = threading.Lock()


def fail_at(bad, block):
    time.sleep(0.01)
    if block == bad:
        raise Unfinished("half", _caught(block))
    return block


def _caught(block):
    try:
        raise Picky(block, "the well")
    except Picky as error:
        return error


class Bead:
    """Each step, adds up what its neighbours on a ring sent, and sends the total on."""

    def __init__(self, part):
        self.number, self.count, self.values = part

    def turn(self, inbox, factor):
        for sender, buffer in inbox.items():
            self.values = self.values + factor * (sender + 1) * buffer
        neighbours = {(self.number + 1) % self.count, (self.number - 1) % self.count}
        return dict.fromkeys(neighbours, self.values), self.values.sum()


def check_outputs_come_in_order(backend):
    factors = np.arange(100_000.0)
    for count in (0, 1, 2, 37):
        blocks = [np.full(2700 * index, index) for index in range(count)]
        outputs = backend.map(scale, factors, blocks, interpreted=True)
        assert [output.sum() for output in outputs] == [
            index * (2700 * index) * (2700 * index - 1) / 2 for index in range(count)
        ]


def check_a_shared_value_travels_once(backend):
    with backend.share(Counted()) as handle:
        seen = {
            sighting
            for _ in range(3)
            for sighting in backend.map(which_copy, handle, range(12), interpreted=True)
        }
    assert len(seen) == len({worker for worker, _ in seen})


def check_a_slow_block_does_not_hold_up_the_rest(backend):
    """Wherever the slow block lands, even on the manager, the others take nearly all the rest."""
    if backend.workers == 1:
        return
    for slow in (0, 2):
        with tempfile.TemporaryDirectory() as folder:
            common = (Path(folder), slow)
            backend.map(outlast_others, common, range(40), interpreted=True, seconds=2.0)


def check_an_error_keeps_finished_blocks(backend):
    for bad in (0, 5):
        finished = {}
        with pytest.raises(Picky, match=f"code {bad} at the well") as caught:
            backend.map(fail_at, bad, range(400), interpreted=True, seconds=4.0, finished=finished)
        assert caught.value.code == bad
        assert finished.pop(bad) == "half"
        assert all(index == output for index, output in finished.items())
        assert len(finished) < 200
    assert backend.map(fail_at, None, range(4), interpreted=True) == [0, 1, 2, 3]


def check_teams_mail_one_another(backend):
    for count in (1, 2, 5):
        parts = [(number, count, np.full(50_000, number + 1.0)) for number in range(count)]
        alone = ef.Team([Bead(part) for part in parts])
        with backend.host(Bead, parts) as team:
            for factor in (1, 2, 3):
                assert team.step("turn", factor) == alone.step("turn", factor)
            with pytest.raises(TypeError):
                team.step("turn")


def powers(base, exponent):
    return np.full(20_000 * (exponent % 2) + 1, base**exponent % 1009)


def fold(shared, backend, should_stop):
    """Each round's blocks follow from the last one's outputs. Some messages are long."""
    (base, trouble), total, side = shared.value, 1, "manager" if backend.is_manager else "others"
    for number in range(6):
        if should_stop() or (number == 3 and trouble == f"{side} leave"):
            break
        if number == 3 and trouble == f"{side} fail":
            raise Picky(number, "the well")
        blocks = range(total % 7, total % 7 + number + 1)
        outputs = backend.map(powers, base, blocks, seconds=1.0)
        total += sum(place * int(output.sum()) for place, output in enumerate(outputs))
    if trouble == "block":
        backend.map(divide, 1, [1, 0, 1], seconds=1.0)
    return total


def divide(above, below):
    return above / below


def leave_marks(shared, backend, should_stop):
    for number in range(5):
        if not should_stop():
            backend.map(mark, shared, [f"{number} {block}" for block in range(6)], seconds=1.0)


def mark(folder, name):
    (folder / name).touch()


def never():
    return False


def check_a_program_in_lockstep_gives_the_serial_result(backend):
    def run(trouble=None):
        return backend.in_lockstep(fold, (3, trouble), never, seconds=1.0)

    alone = fold(ef.Shared((3, None)), ef.Backend(), never)
    assert run() == alone
    with pytest.raises(ZeroDivisionError):
        run("block")
    with pytest.raises(Picky, match="code 3"):
        run("manager fail")
    assert run() == alone


def check_no_copy_of_a_program_begins_a_round_after_the_stop(backend):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        backend.in_lockstep(leave_marks, folder, (folder / "1 0").exists, seconds=1.0)
        assert sorted(path.name[0] for path in folder.iterdir()) == ["0"] * 6 + ["1"] * 6


CHECKS = [
    check_no_copy_of_a_program_begins_a_round_after_the_stop,
    check_a_program_in_lockstep_gives_the_serial_result,
    check_outputs_come_in_order,
    check_a_shared_value_travels_once,
    check_a_slow_block_does_not_hold_up_the_rest,
    check_an_error_keeps_finished_blocks,
    check_teams_mail_one_another,
]
