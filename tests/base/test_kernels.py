"""Compiled code reads a kernel's fields, and finds its methods, as Python does."""

from typing import Any, NamedTuple

import numpy as np
import pytest

from regretless.base.jit import call, kernel


@kernel
class Holder(NamedTuple):
    value: Any
    after: float

    def held(self):
        return self.value

    def last(self):
        return self.after


class Plain(Holder):
    def last(self):
        return -self.after


@kernel
class Compiled(Holder):
    def last(self):
        return -self.after


def fields(holder):
    return holder.held(), holder.last()


def corner(holder):
    return holder.value[1, 2, 3], holder.value.size, holder.after


@pytest.mark.parametrize("value", [None, np.True_, np.float32(0.5), np.int8(-3)])
def test_scalars_of_any_type(value):
    assert call(fields, Holder(value, 2.5)) == (value, 2.5)


def test_an_array_of_three_axes_and_small_items():
    assert call(corner, Holder(np.arange(24, dtype=np.int16).reshape(2, 3, 4), 2.5)) == (
        23,
        24,
        2.5,
    )


@pytest.mark.parametrize("subclass", [Plain, Compiled])
def test_a_subclass_plays_its_own_methods_and_those_it_inherits(subclass):
    assert call(fields, subclass(1, 2.5)) == (1, -2.5)
