"""Each row of the Triton vocabulary, against Triton's own interpreter. libdevice is compared with SciPy."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

from analyzers.interpreter.calls import call
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.vocabulary.triton import LANGUAGE
from analyzers.vocabulary.triton.elementwise import LIBDEVICE, MATH
from tests.kernels.cases import CASES, EQUIVALENTS, HEADER, source_of
from tests.support import snapshot_of

RUN_ALL = """
import json, sys
def outcome(kernel):
    try:
        return launch(kernel)
    except Exception as error:
        return repr(error)
json.dump([outcome(globals()[f"kernel{number}"]) for number in range(%d)], open(sys.argv[1], "w"))
"""
STEPS = np.arange(256.0)
X, Y = 2 * np.sin(STEPS * 1.7 + 0.3), np.cos(STEPS * 0.9)
P = X * X + 0.5
IN_LIBDEVICE = {
    "acos(y / 2)": np.arccos(Y / 2), "acosh(p + 1)": np.arccosh(P + 1), "asin(y / 2)": np.arcsin(Y / 2),
    "asinh(x)": np.arcsinh(X), "atan(x)": np.arctan(X), "atanh(y / 2)": np.arctanh(Y / 2),
    "cbrt(x)": np.cbrt(X), "cosh(x)": np.cosh(X), "erfc(x)": special.erfc(X),
    "erfinv(y / 2)": special.erfinv(Y / 2), "expm1(x)": np.expm1(X), "lgamma(p)": special.gammaln(P),
    "log10(p)": np.log10(P), "log1p(p)": np.log1p(P), "normcdf(x)": special.ndtr(X), "sinh(x)": np.sinh(X),
    "tan(y)": np.tan(Y), "tanh(x)": np.tanh(X), "trunc(x)": np.trunc(X), "rint(x)": np.rint(X),
    "nearbyint(x)": np.rint(X), "round(x * 0 - 2.5)": X * 0 - 3, "isnan(tl.sqrt(x))": X < 0,
    "isinf(1 / (x > 0))": X <= 0, "finitef(tl.sqrt(x))": X > 0, "isfinited(tl.sqrt(x))": X > 0,
    "signbit(x)": X < 0, "rcp_rn(p)": 1 / P, "atan2(x, y)": np.arctan2(X, Y),
    "copysign(x, y)": np.copysign(X, Y), "fmod(x, p)": np.fmod(X, P), "hypot(x, y)": np.hypot(X, Y),
    "pow(p, y)": P**Y, "llrint(x)": np.rint(X), "float2int_rn(x)": np.rint(X), "fast_dividef(x, p)": X / P,
    "fast_expf(x)": np.exp(X), "fast_logf(p)": np.log(P), "fast_log2f(p)": np.log2(P),
    "fast_sinf(x)": np.sin(X), "fast_cosf(x)": np.cos(X), "fast_tanf(y)": np.tan(Y),
    "fast_tanhf(x)": np.tanh(X), "fast_powf(p, y)": P**Y,
}  # fmt: skip


def interpreted(case):
    project = Project(snapshot_of(HEADER + source_of(case)))
    project.device = "cuda"
    with isolated(project):
        module = project.module("ops.py")
        return call(module.find("launch"), module.find("kernel0"))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """In a process of its own, since Triton chooses its interpreter when it is first imported."""
    folder = tmp_path_factory.mktemp("triton")
    kernels = "".join(source_of(case, number) for number, case in enumerate(CASES))
    (folder / "cases.py").write_text(HEADER + kernels + RUN_ALL % len(CASES))
    command = [sys.executable, folder / "cases.py", folder / "results.json"]
    subprocess.run(command, check=True, env={**os.environ, "TRITON_INTERPRET": "1"})
    return dict(zip(CASES, json.loads((folder / "results.json").read_text()), strict=True))


@pytest.mark.frameworks
@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_what_triton_gives(case, real):
    assert not isinstance(real[case], str), real[case]
    np.testing.assert_allclose(interpreted(case), real[case], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("case", EQUIVALENTS)
def test_a_case_gives_what_its_equivalent_gives(case):
    assert interpreted(case) == interpreted(EQUIVALENTS[case])


@pytest.mark.parametrize("case", IN_LIBDEVICE)
def test_a_function_of_libdevice_is_the_one_in_c(case):
    np.testing.assert_allclose(interpreted(f"libdevice.{case}")[:256], IN_LIBDEVICE[case], atol=1e-5)


def test_every_row_has_a_case():
    assert LANGUAGE.keys() <= set(re.findall(r"tl\.(\w+)", " ".join([*CASES, *EQUIVALENTS])))
    assert LIBDEVICE.keys() - MATH.keys() == {case.partition("(")[0] for case in IN_LIBDEVICE}
