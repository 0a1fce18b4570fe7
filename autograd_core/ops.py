"""Every operation, in one flat namespace with NumPy's and SciPy's names."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from autograd_core.primitives.arithmetic import *
from autograd_core.primitives.decompositions import *
from autograd_core.primitives.fourier import *
from autograd_core.primitives.indexing import *
from autograd_core.primitives.layers import *
from autograd_core.primitives.linalg import *
from autograd_core.primitives.logic import *
from autograd_core.primitives.products import *
from autograd_core.primitives.reductions import *
from autograd_core.primitives.scans import *
from autograd_core.primitives.shapes import *
from autograd_core.primitives.special import *
from autograd_core.primitives.transcendental import *

if not TYPE_CHECKING:
    from functools import partial

    from autograd_core.primitive import Primitive

    # What the families define, without what they import.
    __all__ = sorted(
        name
        for name, value in globals().items()
        if name[0].islower()
        and (
            isinstance(value, (Primitive, partial))
            or getattr(value, "__module__", "").startswith("autograd_core.primitives")
        )
    )
