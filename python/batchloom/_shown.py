"""The mixin by which objects show themselves. What draws them is imported at first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._display.blocks import Page


class Shown:
    """Gives `print` a summary as text, and notebooks the same as HTML."""

    __slots__ = ()

    def __str__(self) -> str:
        return _page(self).text()

    def _repr_html_(self) -> str:
        return _page(self).html()

    # IPython prefers its own text for a dict to the bundle's, but not to this.
    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        page = _page(self)
        return {"text/plain": page.text(), "text/html": page.html()}


def _page(shown: Shown) -> Page:
    from ._display.views import view

    return view(shown)
