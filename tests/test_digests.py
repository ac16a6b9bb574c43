"""What counts as a change of a study's code, and what does not."""

import pytest
from scenes import python

from agentnb.core.digests import digests

IMPORTS = """
import dataclasses, functools, operator, numpy, pandas, pydantic
from agentnb import *
from agentnb import filters
from agentnb.models import *
"""
CHECKED = """
class Order(pydantic.BaseModel):
    amount: float
    @pydantic.field_validator("amount")
    @classmethod
    def capped(cls, amount): return min(amount, @@)
"""
SHOP = """
class Base:
    def refund(self): self.calls += 1; return @@
class Shop(Base):
    def __init__(self, strict=False): self.strict, self.calls = strict, 0
    @functools.cached_property
    def opened(self): return 1
"""
DESIGNS = [
    SHOP + "it = Shop().refund",
    SHOP.replace("@@", "0") + "it = Shop(@@ == 1).refund",
    SHOP.replace("@@", "0") + "shop = Shop(@@); it = lambda: shop.refund()",
    SHOP + "it = lambda: Shop().refund()",
    CHECKED + "def pay(orders: list[Order]): pass\nit = tool(pay)",
    CHECKED + "it = filters.validate(Order)",
    "@dataclasses.dataclass(slots=True)\nclass C: limit: int\nc = C(@@); it = lambda: c.limit",
    "@functools.singledispatch\ndef rate(x): return @@\nit = lambda: rate(0)",
    "@functools.cache\ndef rate(): return @@\nit = lambda: rate()",
    "limit = @@\ndef it(order): order.limit = limit",
    "limit = numpy.int64(@@); it = lambda: limit",
    "it = (lambda key: lambda run: run.state[key])('a' * @@)",
    "it = Slot([], operator.itemgetter(@@))",
    "it = filters.window(@@)",
    "it = filters.safeguard(['a' * @@])",
    "class R:\n def __init__(s, k): s.k = k\n def retrieve(s, q): pass\nit = filters.rag(R(@@))",
    "it = ModelReviewer(Scripted([]), '', tools={'a', 'b', 'c' * @@})",
    "it = OpenAIChat('m', base_url='http://127.0.0.1:1', temperature=@@)",
]


def defined(source, value=1):
    exec(IMPORTS + source.replace("@@", str(value)), cell := {"__name__": "__main__"})
    return cell


@pytest.mark.parametrize("source", DESIGNS)
def test_another_value_is_a_change_and_the_same_cell_again_is_not(source):
    first, again, other = (digests({"it": defined(source, n)["it"]}) for n in (1, 1, 2))
    assert first == again != other


def test_what_the_code_itself_assigns_is_no_change():
    counting = "n = 0\ndef count():\n global n; n += shop.opened; shop.refund()\n"
    cell = defined(SHOP + counting + "shop = Shop(); it = lambda: (n, shop.calls)")
    parts = {"tool": cell["count"], "gate": cell["it"]}
    before = digests(parts)
    cell["count"]()
    assert digests(parts) == before


def test_a_scorer_counts_by_the_table_that_it_reads():
    source = "answers = pandas.DataFrame({'a': [@@]}); it = lambda run: answers.a[0]"
    one, other = (digests({"it": defined(source, n)["it"]}, with_data=True) for n in (1, 2))
    assert one != other


def test_another_process_with_another_hash_seed_sees_no_change(path, monkeypatch):
    source = (
        IMPORTS
        + CHECKED.replace("@@", "9")
        + """
import sys
def pay(order: Order):
    return Result("ok" in {"ok", "a", "b"}, {"paid": [order], "tags": set("abcdef")})
slots = {"paid": Slot([], operator.add, type=list[Order]), "tags": Slot(set("xyz"))}
model = Scripted([call("pay", order={"amount": 1})] * 2 + ["Done."])
agent = Agent(model, [pay], slots=slots, gate=pause_on(), store=sys.argv[1])
paused = agent.run("Pay.").resume(Approve())
print(len(Study(agent, [paused], {"yes": Approve()}).run().frames.samples))
"""
    )
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        with python(source, path) as process:
            assert process.stdout.readline() == "1\n"
