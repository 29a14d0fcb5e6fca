"""Weighted mini-bucket elimination: an approximate elimination in tables of bounded size.

A variable's tables are split into groups, the mini-buckets, and each is summed out by itself with
the power sum (sum f^(1/w))^w. The weights w add up to 1, so by Hölder's inequality every message is
an upper bound. Further passes tighten them by making the groups agree on the variable's marginal
(Liu and Ihler, "Bounding the partition function using Hölder's inequality").
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edaforge.models.factor_graph import FactorGraph
from edaforge.models.wiring import Floats, Ints

# What the Python around one table costs, in table entries.
_TABLE_OVERHEAD = 4000
_MOST_PASSES = 10
_WIDEST_RANGE = 1e4  # of the logs, while they are tightened


class Step(NamedTuple):
    """How to score one variable's states, given the *frontier*: the earlier states still needed."""

    variable: int
    states: int
    #: For each mini-bucket, its log table less its message, with a column for each state.
    tables: list[Floats]
    #: `frontier @ strides` has the row of each table. They are floats, which BLAS multiplies.
    strides: np.ndarray
    #: The place in the frontier that the variable's own state takes.
    slot: int


class Guide(NamedTuple):
    """An assignment's log value is exactly `log_bound` plus its entries in all the steps' tables.

    Had no bucket been split, a step's entry would be its true log probability given the earlier.
    """

    steps: list[Step]
    slots: int
    log_bound: float


@dataclass(eq=False)
class _MiniBucket:
    #: Its variables, as their steps in the order, rising. The first is the one to sum out.
    steps: list[int]
    factors: list[int] = field(default_factory=list)
    children: list[_MiniBucket] = field(default_factory=list)
    #: What is moved to the other mini-buckets of its variable. These add up to 0.
    shift: Floats = field(init=False)
    up: Floats = field(init=False)
    down: Floats | float = 0.0


def guide_for(graph: FactorGraph, order: Ints, entries: float, work: float) -> Guide:
    """With about this many table entries at most, and as many passes over them as `work` allows."""
    tree = _Tree(graph, order, entries)
    cost = tree.entries + _TABLE_OVERHEAD * sum(map(len, tree.buckets))
    is_split = any(len(bucket) > 1 for bucket in tree.buckets)
    # Zeros become very small numbers, so that the differences of logs stay finite.
    floor = -100 - min(graph.spread.total, _WIDEST_RANGE)
    for done in range(int(np.clip(work / cost - 1, 1, _MOST_PASSES)) if is_split else 0):
        if done:
            tree.pass_down(floor)
        tree.pass_up(floor)
    return tree.guide()


class _Tree:
    """The mini-buckets of each step. Each sends its message to one of a later step."""

    def __init__(self, graph: FactorGraph, order: Ints, entries: float) -> None:
        self.order, self.states = order.tolist(), graph.cardinalities[order].tolist()
        step_of = np.argsort(order)
        self.scopes, self.tables, self.constant = [], [], 0.0
        for factor in range(graph.n_factors):
            scope = graph.scopes[graph.scope_offsets[factor] : graph.scope_offsets[factor + 1]]
            logs = graph.log_tables[graph.table_offsets[factor] : graph.table_offsets[factor + 1]]
            self.constant += logs.max()
            table = (logs - logs.max()).reshape(graph.cardinalities[scope])
            self.scopes.append(sorted(step_of[scope].tolist()))
            self.tables.append(table.transpose(np.argsort(step_of[scope])))
        # Bisect for the largest table that keeps the total within `entries`.
        fits, too_large = 1, int(entries).bit_length() + 1
        while too_large - fits > 1:
            middle = (fits + too_large) // 2
            self._split(2**middle)
            fits, too_large = (middle, too_large) if self.entries <= entries else (fits, middle)
        self._split(2**fits)

    def _size(self, steps: list[int] | set[int]) -> int:
        return math.prod([self.states[step] for step in steps])

    def _split(self, largest: int) -> None:
        """Group each step's tables, the widest first."""
        waiting: list[list[tuple[list[int], int | _MiniBucket]]] = [[] for _ in self.order]
        for factor, scope in enumerate(self.scopes):
            if scope:
                waiting[scope[0]].append((scope, factor))
        self.buckets, self.entries = [], 0
        for step, tables in enumerate(waiting):
            bucket = [_MiniBucket([step])]
            for place, (scope, source) in enumerate(sorted(tables, key=lambda t: -len(t[0]))):
                mini = self._group_for(scope, bucket, largest) if place else bucket[0]
                mini.steps = sorted({*mini.steps, *scope})
                if isinstance(source, int):
                    mini.factors.append(source)
                else:
                    mini.children.append(source)
            for mini in bucket:
                mini.shift = np.zeros((self.states[step], 1))
                self.entries += self._size(mini.steps)
                if len(mini.steps) > 1:
                    waiting[mini.steps[1]].append((mini.steps[1:], mini))
            self.buckets.append(bucket)

    def _group_for(self, scope: list[int], bucket: list[_MiniBucket], largest: int) -> _MiniBucket:
        """The mini-bucket that a table enlarges least, or a new one if it fits in none."""
        best, least = None, math.inf
        for mini in bucket:
            growth = self._size(set(scope).difference(mini.steps))
            if growth < least and (growth == 1 or growth * self._size(mini.steps) <= largest):
                best, least = mini, growth
        if best is None:
            bucket.append(best := _MiniBucket(scope[:1]))
        return best

    def _shape(self, mini: _MiniBucket, scope: list[int]) -> list[int]:
        return [self.states[step] if step in scope else 1 for step in mini.steps]

    def _joint(self, mini: _MiniBucket, floor: float) -> Floats:
        """The sum of its tables, with a row for each state of its variable."""
        joint = mini.shift.reshape(self._shape(mini, mini.steps[:1]))
        for factor in mini.factors:
            table = np.maximum(self.tables[factor], floor)
            joint = joint + table.reshape(self._shape(mini, self.scopes[factor]))
        for child in mini.children:
            joint = joint + child.up.reshape(self._shape(mini, child.steps[1:]))
        return joint.reshape(len(joint), -1)

    def pass_up(self, floor: float) -> None:
        """Make each variable's mini-buckets agree on its marginal, and send their messages."""
        for bucket in self.buckets:
            weight, joints = 1 / len(bucket), [self._joint(mini, floor) for mini in bucket]
            if len(bucket) > 1:
                pairs = zip(bucket, joints, strict=True)
                logs = np.array([log_sum((joint + mini.down) / weight, 1) for mini, joint in pairs])
                shifts = weight * (logs.mean(axis=0) - logs)[:, :, None]
                shifts -= shifts.mean(axis=1, keepdims=True)
                joints = [joint + shift for joint, shift in zip(joints, shifts, strict=True)]
                for mini, shift in zip(bucket, shifts, strict=True):
                    mini.shift = mini.shift + shift
            for mini, joint in zip(bucket, joints, strict=True):
                mini.up = weight * log_sum(joint / weight, 0)

    def pass_down(self, floor: float) -> None:
        """Tell each mini-bucket what the later ones believe of its other variables."""
        for bucket in reversed(self.buckets):
            for mini in (mini for mini in bucket if mini.children):
                logs = (self._joint(mini, floor) + mini.down) * len(bucket)
                belief = np.exp(logs - logs.max()).reshape(self._shape(mini, mini.steps))
                for child in mini.children:
                    margin = belief
                    for axis, step in enumerate(mini.steps):  # much faster than all at once
                        if step not in child.steps:
                            margin = margin.sum(axis=axis, keepdims=True)
                    weight = 1 / len(self.buckets[child.steps[0]])
                    child.down = weight * np.log(margin.ravel() + 1e-300) - child.up

    def guide(self) -> Guide:
        """One last pass up, with the true zeros. The guide takes the steps in reverse."""
        slot_of = self._slots()
        slots = max(slot_of) + 1
        steps, log_bound = [], self.constant
        exact_type = np.float32 if self.entries <= 2**24 else np.float64
        for step, bucket in enumerate(self.buckets):
            tables, strides = [], np.zeros((slots, len(bucket)), exact_type)
            for number, mini in enumerate(bucket):
                joint = self._joint(mini, -np.inf)
                mini.up = log_sum(joint * len(bucket), 0) / len(bucket)
                log_bound += mini.up[0] if len(mini.steps) == 1 else 0.0
                tables.append((joint - np.where(mini.up > -np.inf, mini.up, 0.0)).T.copy())
                for axis, given in enumerate(mini.steps[1:], 2):
                    strides[slot_of[given], number] = self._size(mini.steps[axis:])
            steps.append(Step(self.order[step], self.states[step], tables, strides, slot_of[step]))
        return Guide(steps[::-1], slots, float(log_bound))

    def _slots(self) -> list[int]:
        """Each step's place in the frontier, from the last step that is given it back to itself."""
        slot_of: dict[int, int] = {}
        free: list[int] = []
        used = 0
        for step, bucket in enumerate(self.buckets):
            # Its own slot is written only after the others have been read, so it is freed first.
            for member in [step, *sorted({given for mini in bucket for given in mini.steps[1:]})]:
                if member not in slot_of:
                    slot_of[member], used = (free.pop(), used) if free else (used, used + 1)
                if member == step:
                    free.append(slot_of[step])
        return [slot_of[step] for step in range(len(self.buckets))]


def log_sum(logs: Floats, axis: int) -> Floats:
    """SciPy's `logsumexp` without its checks, which take longer than a small table does."""
    peak = np.maximum(logs.max(axis=axis, keepdims=True), np.finfo(float).min)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis)
