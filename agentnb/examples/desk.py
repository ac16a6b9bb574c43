"""A small shop's support desk. Its orders and its ledger are slots, so they fork with a branch."""

import operator
import time
from typing import Any

from agentnb.api.agent import Agent
from agentnb.api.tools import tool
from agentnb.engine.context import Context
from agentnb.engine.gates import pause_on
from agentnb.examples.clerk import clerk
from agentnb.models import Scripted
from agentnb.records.messages import Result
from agentnb.state.slots import Slot

COMPLAINT = "Order 42 arrived broken."
SYSTEM = (
    "You work at a shop's support desk. Look an order up before you act on it, "
    "and tell the customer only what has really been done."
)
ORDERS = {
    17: {"item": "desk lamp", "paid": 35.0, "status": "delivered", "scan": "left at the door"},
    42: {"item": "glass teapot", "paid": 80.0, "status": "delivered", "scan": "box dented"},
    58: {"item": "wool blanket", "paid": 120.0, "status": "in transit", "scan": "at the depot"},
}


def support_desk(**changes: Any) -> Agent:
    """Make the desk's agent, whose model is scripted and whose refunds wait for a person.

    Args:
        **changes: Replace the arguments that `Agent` is given, such as `model=` or `gate=`.

    Examples:
        >>> from agentnb import Approve
        >>> paused = support_desk().run(COMPLAINT)
        >>> paused.resume(Approve()).text
        'I am sorry about that. $80.00 is on its way back to you.'
    """
    settings: dict[str, Any] = {
        "model": Scripted(clerk),
        "tools": [
            get_order,
            track_parcel,
            get_policy,
            refund,
            issue_voucher,
            set_status,
            send_email,
        ],
        "system": SYSTEM,
        "gate": pause_on("refund"),
        "slots": {
            "orders": Slot(ORDERS, update_orders, scope="conversation"),
            "ledger": Slot([], operator.add, scope="conversation"),
            "refunded": Slot(0.0, operator.add),
        },
    }
    return Agent(**settings | changes)


def update_orders(orders: dict[int, Any], changes: dict[int, Any]) -> dict[int, Any]:
    """Merge changed fields, so that calls on different orders do not overwrite each other."""
    return {**orders, **{number: {**orders[number], **new} for number, new in changes.items()}}


# The sleeps stand in for other services, and give a batch's timeline something to show.


@tool
def get_order(order: int, ctx: Context) -> dict[str, Any]:
    """Look up what was bought, what was paid, and how much of that can still be refunded."""
    time.sleep(0.02)
    found = _find(order, ctx)
    details = {key: found[key] for key in ("item", "paid", "status")}
    return details | {"refundable": _refundable(order, ctx)}


@tool
def track_parcel(order: int, ctx: Context) -> str:
    """Get the carrier's last scan of an order's parcel."""
    time.sleep(0.06)
    return str(_find(order, ctx)["scan"])


@tool
def get_policy() -> str:
    """Read the shop's refund policy."""
    time.sleep(0.01)
    return "Goods damaged in delivery are refunded, up to the amount paid."


@tool
def refund(order: int, amount: float, ctx: Context) -> Result:
    """Refund part or all of an order."""
    time.sleep(0.03)
    most = _refundable(order, ctx)
    if not 0 < amount <= most:
        raise ValueError(f"the amount must be above 0 and at most {most:.2f}")
    status = "refunded" if amount == most else "partly refunded"
    writes = {
        "ledger": [{"order": order, "kind": "refund", "amount": amount}],
        "orders": {order: {"status": status}},
        "refunded": amount,
    }
    return Result(f"refunded {amount:.2f}", writes)


@tool
def issue_voucher(order: int, amount: float) -> Result:
    """Give the customer a voucher as a gesture."""
    time.sleep(0.02)
    entry = {"order": order, "kind": "voucher", "amount": amount}
    return Result(f"issued a voucher for {amount:.2f}", {"ledger": [entry]})


@tool
def set_status(order: int, status: str, ctx: Context) -> Result:
    """Change an order's status."""
    time.sleep(0.01)
    _find(order, ctx)
    return Result(f"status is now {status}", {"orders": {order: {"status": status}}})


@tool
def send_email(order: int, subject: str) -> str:
    """Email the customer about an order."""
    time.sleep(0.04)
    return "sent"


def _find(order: int, ctx: Context) -> Any:
    if order not in ctx.state["orders"]:
        raise LookupError(f"there is no order {order}")
    return ctx.state["orders"][order]


def _refundable(order: int, ctx: Context) -> float:
    refunded = sum(
        entry["amount"]
        for entry in ctx.state["ledger"]
        if entry["order"] == order and entry["kind"] == "refund"
    )
    return float(round(_find(order, ctx)["paid"] - refunded, 2))
