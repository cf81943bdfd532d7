"""A page as HTML: one file that works offline, or a fragment for a notebook."""

import base64
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from outsample.report.cells import plain
from outsample.report.machine import versions
from outsample.report.page import Page, Picture


def as_document(page: Page, pictures: Iterable[Picture], command: str) -> str:
    figures = [(picture.caption, _as_image(picture)) for picture in pictures]
    template = _templates().get_template("report.html")
    return template.render(page=page, figures=figures, command=command, versions=versions())


def as_fragment(page: Page) -> str:
    return _templates().get_template("notebook.html").render(page=page)


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("outsample.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else plain(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _as_image(picture: Picture) -> str:
    from outsample.report.images import render

    return f"data:image/svg+xml;base64,{base64.b64encode(render([picture], 'svg')).decode()}"
