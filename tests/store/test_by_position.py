import pytest
from hypothesis import given
from hypothesis import strategies as st
from strict import seeded

from agentnb.store.by_position import ByPosition

positions = st.integers(0, 70) | st.integers(0, 10_000)


@seeded
@given(st.lists(st.tuples(st.integers(0, 50), positions, st.integers())), positions)
def test_every_version_reads_like_a_dict_whatever_is_made_from_it(changes, absent):
    versions = [(ByPosition(), {})]
    for back, position, value in changes:
        mapping, plain = versions[-1 - back % len(versions)]
        versions.append((mapping.with_item(position, value), plain | {position: value}))
    for mapping, plain in versions:
        assert list(mapping.items()) == sorted(plain.items())
        assert len(mapping) == len(plain)
        assert mapping.get(absent) == plain.get(absent)
        assert (absent in mapping) == (absent in plain)
        assert -1 not in mapping


def test_a_negative_position_is_refused():
    with pytest.raises(ValueError, match="-1"):
        ByPosition().with_item(-1, "x")
