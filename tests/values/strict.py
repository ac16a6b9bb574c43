"""What the tests of values share: a strict comparison, the trip through a file, and strategies."""

from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from agentnb.core.values.frozen import EMPTY
from agentnb.core.values.packing import from_bytes, pack, to_bytes
from agentnb.core.values.snapshot import freeze, hand_out

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)


def exactly(value):
    """Spell a value out, so that 1 is not 1.0, NaN is NaN, and the order of keys counts."""
    name = type(value).__name__
    if name in ("dict", "FrozenDict", "_CopiedOnRead"):
        return ["dict", *[(exactly(key), exactly(item)) for key, item in value.items()]]
    if name in ("list", "FrozenList", "tuple"):
        return [name.replace("FrozenL", "l"), *map(exactly, value)]
    if name in ("set", "FrozenSet", "frozenset"):
        return [name.replace("FrozenS", "s"), *sorted(map(exactly, value), key=repr)]
    return [name, repr(value)]


def stored(value, classes=EMPTY):
    return from_bytes(to_bytes(pack(value, classes)))


def held(value, classes=EMPTY):
    return freeze(stored(value, classes))


def read_back(value, classes=EMPTY):
    return hand_out(held(value, classes), classes)


NAN = float("nan")
ZONES = [None, UTC, ZoneInfo("Europe/Paris"), timezone(timedelta(hours=-5), "EST")]

# A small pool, so that unrelated values often share keys, or have equal keys of different types.
lookalikes = st.sampled_from(
    [0, 0.0, -0.0, False, 1, 1.0, True, NAN, "a", "b", (1,), (True,), (NAN,)]
)
scalars = st.one_of(
    lookalikes,
    st.sampled_from([None, "\ud83d", 2**64, -(2**63) - 1, "long " * 10, "long " * 11]),
    st.integers(),
    st.floats(),
    st.text(max_size=4),
    st.binary(max_size=4),
    st.decimals(allow_nan=False, places=2),
    st.datetimes(timezones=st.sampled_from(ZONES)),
)
keys = st.booleans().flatmap(lambda alike: lookalikes if alike else scalars)
values = st.recursive(
    scalars | st.binary(max_size=1).map(bytearray),  # a bytearray cannot be frozen
    lambda inner: st.one_of(
        st.lists(inner, max_size=5),
        st.lists(inner, max_size=3).map(tuple),
        st.lists(st.tuples(keys, inner), max_size=5).map(dict),
        st.lists(keys, max_size=5).map(set),
        st.lists(keys, max_size=3).map(frozenset),
    ),
    max_leaves=12,
)
