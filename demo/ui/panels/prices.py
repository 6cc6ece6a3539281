"""Whose prices the scoreboard and the costs are shown at, and whether with its cache."""

from typing import Any

from demo.analysis.cost.prices import PRICED_MODELS, own_priced_model, prices_of
from demo.ui.bridge.page import Page
from demo.ui.tab import Tab


def add(page: Page) -> None:
    page.actions(set_priced_as, set_prices, try_limit)


def controls(tab: Tab) -> dict[str, Any]:
    """What prices.html draws from."""
    prices = prices_of(tab.experiment)
    models = [own_priced_model(tab.experiment), prices.model, *PRICED_MODELS]
    return {"prices": prices, "models": list(dict.fromkeys(models))}


def set_priced_as(tab: Tab, value: str) -> None:
    tab.experiment.change(priced_as=value if value in PRICED_MODELS else "")


def set_prices(tab: Tab, value: str) -> None:
    tab.experiment.change(list_prices=value == "listed")


def try_limit(tab: Tab, value: str) -> None:
    """For this thread alone. The limit in Settings also holds for new ones."""
    tab.change(context_limit=value or None)
