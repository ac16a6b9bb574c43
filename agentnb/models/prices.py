"""What a request cost, by the price list that ships inside genai-prices. Nothing is fetched."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx


@dataclass(frozen=True, slots=True)
class Bill:
    """What a reply says that it used.

    `tokens` has genai-prices' names, where `input_tokens` includes those read from and written to
    the cache. `terms` pick among a model's prices, as a service tier does.
    """

    tokens: Mapping[str, int]
    terms: Mapping[str, str] = field(default_factory=dict)


def counts(**reported: Any) -> dict[str, int]:
    return {name: count for name, count in reported.items() if type(count) is int and count >= 0}


def terms(**reported: Any) -> dict[str, str]:
    return {name: term for name, term in reported.items() if isinstance(term, str)}


def cost(name: str, base_url: str, bill: Bill) -> float | None:
    """Price a bill in US dollars, or give None if the price or a count is not known."""
    counted = "output_tokens" in bill.tokens and bill.tokens.get("input_tokens")
    return _calculate(name, base_url, bill) if counted and has_price(name, base_url) else None


@cache
def has_price(name: str, base_url: str) -> bool:
    price = _calculate(name, base_url, Bill({"input_tokens": 1000, "output_tokens": 1000}))
    # The list gives 0 for some models that it has no token prices for.
    return price is not None and (price > 0 or name.endswith(":free"))


def _calculate(name: str, base_url: str, bill: Bill) -> float | None:
    url = httpx.URL(base_url)
    if url.scheme != "https":  # a local server, which need not pay for the import
        return None
    import genai_prices

    try:
        # By address, or a local model would be priced as the hosted one of the same name.
        price = genai_prices.calc_price(
            genai_prices.Usage(**bill.tokens),
            name,
            provider_api_url=base_url,
            price_context=bill.terms,
        )
    except (LookupError, ValueError):  # an unknown model, or counts that contradict each other
        return None
    # The list's patterns also match any longer host name.
    matched = re.match(price.provider.api_pattern, base_url)
    return float(price.total_price) if matched and url.host in matched[0] else None
