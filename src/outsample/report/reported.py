"""What every result offers: text, a notebook display, plots, HTML and JSON."""

from os import PathLike
from pathlib import Path
from typing import Any

from outsample.errors import InputError, require_choice
from outsample.files.writing import IMAGE_SUFFIXES, replacing, write_text
from outsample.report.machine import as_json
from outsample.report.page import Page, Picture


class Reported:
    """A result says what there is to show. Rich, Jinja2 and matplotlib load on first use."""

    def _page(self) -> Page:
        raise NotImplementedError

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _pictures(self) -> dict[str, Picture]:
        return {}

    @property
    def verdict(self) -> str:
        """The conclusion, in a sentence."""
        return self._page().verdict

    def messages(self) -> list[str]:
        """Return what to say beside a bare table: the checks and the verdict."""
        page = self._page()
        return [*(check.message for check in page.checks), *filter(None, [page.verdict])]

    def plot(self, kind: str | None = None, *, ax: Any = None) -> Any:
        """Draw one of the report's plots, by default the first, and return its axes."""
        return draw_one(self._pictures(), kind, ax)

    def save_plots(self, path: str | PathLike[str]) -> None:
        """Write all the plots as one image, in the format of the suffix: .png, .svg or .pdf."""
        from outsample.report.images import render

        target = Path(path)
        require_choice("The image's suffix", target.suffix.lower(), IMAGE_SUFFIXES)
        image = render(list(self._pictures().values()), target.suffix[1:].lower(), titled=True)
        with replacing(target) as draft:
            draft.write_bytes(image)

    def to_html(self, path: str | PathLike[str] | None = None, *, command: str = "") -> str:
        """Return a report that needs no other file, and write it to ``path`` if one is given.

        ``command`` is shown as the way to get the same numbers again.
        """
        from outsample.report.html import as_document

        document = as_document(self._page(), self._pictures().values(), command)
        if path is not None:
            write_text(Path(path), document)
        return document

    def to_json(self) -> str:
        """Return what `print` shows, with every row at full precision, as strict JSON."""
        page = self._page()
        told = {"notes": page.notes, "checks": page.checks, "verdict": page.verdict}
        return as_json(self._facts() | told)

    def __repr__(self) -> str:
        from outsample.report.text import as_text

        return as_text(self._page())

    def _repr_html_(self) -> str:
        from outsample.report.html import as_fragment

        return as_fragment(self._page())


def draw_one(pictures: dict[str, Picture], kind: str | None, ax: Any) -> Any:
    if not pictures:
        raise InputError("This result has no plots. Print it, or read its table.")
    kind = next(iter(pictures)) if kind is None else kind
    require_choice("kind", kind, list(pictures))
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")[1]
    pictures[kind].draw(ax)
    return ax
