"""The conventions that changed over JAX's history, told from the copy of JAX that is under review."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: The release that gradvet's model of the engine is compared with.
COMPARED = (0, 10)


@dataclass(frozen=True)
class Era:
    """The defaults are today's, and hold for every library that is built on JAX."""

    #: A zero tangent carries an abstract value.
    shaped_zeros: bool = True
    #: What a transpose rule is given for a linear operand.
    undefined: Literal["none", "sentinel", "shaped"] = "shaped"
    #: `lu` also returns the permutation.
    lu_permutes: bool = True
    #: It refuses all that today's JAX does. Those checks came one by one, so an earlier copy is spared them.
    is_strict: bool = True


def era_of(project: Project | None) -> Era:
    if project is None:
        return Era()
    if Era not in project.cache:
        # Since the move, the old path only re-exports.
        ad = project.text("jax/_src/interpreters/ad.py") or project.text("jax/interpreters/ad.py")
        is_old = "def backward_pass" in ad and "class UndefinedPrimal" not in ad
        version = re.search(r"""^_+version_* = ["'](\d+)\.(\d+)""", project.text("jax/version.py"), re.M)
        project.cache[Era] = Era(
            is_strict=(int(version[1]), int(version[2])) >= COMPARED if version else not ad,
            shaped_zeros="zero = Zero()" not in project.text("jax/ad_util.py"),
            undefined="sentinel" if "undefined_primal = " in ad else "none" if is_old else "shaped",
            lu_permutes="lu, pivots = lu_p.bind" not in project.text("jax/lax_linalg.py"),
        )
    era: Era = project.cache[Era]
    return era
