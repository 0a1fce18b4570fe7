"""SciPy's names, as far as gradient rules use them. SciPy itself is imported only when one is called."""

from __future__ import annotations

from functools import cache

from analyzers.interpreter.arrays import Flavor
from analyzers.interpreter.library import Library
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.scipy import linalg, signal, special, stats


@cache
def functions(flavor: Flavor) -> Table:
    """Each function by its name under `scipy`, giving arrays of `flavor`. Do not change the table."""
    return {
        **special.FAMILY.bind(flavor, "special."),
        **linalg.FAMILY.bind(flavor, "linalg."),
        **signal.FAMILY.bind(flavor, "signal."),
        **stats.FAMILY.bind(flavor, "stats."),
    }


LIBRARY = Library(aliases={"scipy.misc": ("scipy.special",), "scipy.fft": ("numpy.fft",)})
LIBRARY.define("scipy", functions(NUMPY))
