"""Pictures as image files, whatever the user's matplotlib settings and backend."""

import io
import textwrap
import warnings
from collections.abc import Sequence

from matplotlib import style
from matplotlib.figure import Figure

from outsample.report.page import Picture
from outsample.report.plots import literal

# A browser sets an SVG's text, in any script. Fixed ids make equal results give equal files.
SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "outsample", "font.size": 11}
WIDTH, HEIGHT = 6.4, 4.2


def render(pictures: Sequence[Picture], kind: str, titled: bool = False) -> bytes:
    """Draw the pictures in a grid. With ``titled``, each has its caption above it."""
    across = 1 + (len(pictures) > 1) + (len(pictures) > 4)
    down, image = max(-(-len(pictures) // across), 1), io.BytesIO()
    with style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH * across, HEIGHT * down), layout="constrained")
        for place, picture in enumerate(pictures, start=1):
            ax = figure.add_subplot(down, across, place)
            picture.draw(ax)
            if titled:
                ax.set_title(textwrap.fill(literal(picture.caption, 200), 60), fontsize="medium")
        unstamped = {"Date": None, "Creator": None} if kind == "svg" else None
        figure.savefig(image, format=kind, dpi=110, metadata=unstamped)
    return image.getvalue()
