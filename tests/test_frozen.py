import dataclasses
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tidyboost.frozen import Frozen


def point_class(**options):
    class Point(Frozen, **options):
        x: int
        tags: tuple = dataclasses.field(default_factory=tuple)

    return Point


def unpickled(kind):
    point = object.__new__(kind)
    vars(point).update(x=1, tags=())
    return point


@pytest.mark.parametrize(
    "holds",
    [
        lambda kind: kind(1).tags == (),
        lambda kind: [field.name for field in dataclasses.fields(kind)] == ["x", "tags"],
        lambda kind: list(inspect.signature(kind).parameters) == ["x", "tags"],
        lambda kind: unpickled(kind) == unpickled(kind),
        lambda kind: hash(unpickled(kind)) == hash((1, ())),
        lambda kind: repr(unpickled(kind)).endswith("Point(x=1, tags=())"),
        lambda kind: dataclasses.replace(unpickled(kind), x=2).x == 2,
    ],
)
def test_it_is_a_frozen_dataclass_whatever_is_asked_first(holds):
    assert holds(point_class())


def test_it_is_frozen_from_the_start():
    with pytest.raises(dataclasses.FrozenInstanceError):
        unpickled(point_class()).x = 2


def test_without_eq_it_is_compared_by_identity():
    kind = point_class(eq=False)
    assert len({kind(1), kind(1)}) == 2


def test_many_threads_can_be_the_first():
    kinds, together = [point_class() for _ in range(50)], threading.Barrier(4)

    def make(x):
        together.wait()
        return {kind(x).x for kind in kinds}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(make, range(4))) == [{0}, {1}, {2}, {3}]
