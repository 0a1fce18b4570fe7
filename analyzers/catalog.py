"""The dialects and vocabularies that exist. Reading this table loads none of them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from analyzers.plugins import installed

PYTHON = (".py", ".ipynb")
TENSORFLOWS = ("tensorflow", "tensorflow_probability")
THEANOS = ("pytensor", "aesara", "theano")
#: A class that derives from another.
CLASS = r"^\s*class \w+\s*\("
CPP = (".h", ".hpp", ".cuh", ".cc", ".cpp", ".cu")


@dataclass(frozen=True)
class DialectEntry:
    """An installed package adds a dialect with one of these in the entry point group `gradvet.dialects`."""

    name: str
    #: Offers `discover` (see `analyzers.dialects.operator.Discover`), and `LIBRARY` if it has `packages`.
    module: str
    suffixes: tuple[str, ...]
    #: A file may declare operators only if it holds one of these texts and also matches `confirm`.
    markers: tuple[str, ...]
    confirm: str = ""
    #: The top-level packages whose names the module's `LIBRARY` defines.
    packages: tuple[str, ...] = ()

    def matches(self, path: str, text: str) -> bool:
        return path.endswith(self.suffixes) and is_marked(text, tuple(self.markers), self.confirm)


@lru_cache(maxsize=256)
def is_marked(text: str, markers: tuple[str, ...], confirm: str) -> bool:
    """Each operator of a file asks again, for the head and for the base."""
    return any(marker in text for marker in markers) and re.search(confirm, text, re.MULTILINE) is not None


DIALECTS = [
    DialectEntry(
        "torch",
        "analyzers.dialects.torch",
        PYTHON,
        ("def backward", "def jvp", "def vjp", "ctx", "register_autograd"),
        r"register_autograd|def (backward|[jv][jv]p)\b|def forward\s*\(\s*(cls,\s*)?ctx\b",
        ("torch",),
    ),
    DialectEntry(
        "autograd",
        "analyzers.dialects.hips",
        PYTHON,
        ("defvjp", "defjvp", "defgrad", "def_linear"),
        r"^\s*(from|import)\s+autograd\b|\bnumpy_wrapper\b",
        ("autograd", "future"),
    ),
    DialectEntry(
        "jax",
        "analyzers.dialects.jax",
        PYTHON,
        (
            "defjvp",
            "defvjp",
            "deflinear",
            "defbilinear",
            "ad.primitive_",
            "custom_gradient",
            "def_bwd",
            "def_jvp",
        ),
        r"custom_([jv][jv]p|transforms)|\bad\.(def|primitive_[jt])|\bjax\b.*custom_gradient",
        ("jax", "equinox"),
    ),
    DialectEntry(
        "tensorflow",
        "analyzers.dialects.tensorflow",
        PYTHON,
        ("RegisterGradient", "custom_gradient"),
        r"^\s*(from|import)\s+(tensorflow|keras)",
        (*TENSORFLOWS, "keras"),
    ),
    DialectEntry("mlx", "analyzers.dialects.mlx", PYTHON, ("custom_function",), r"\bmlx\b", ("mlx",)),
    DialectEntry(
        "mxnet", "analyzers.dialects.mxnet", CPP, ("FGradient", "MXNET_REGISTER_", "MXNET_OPERATOR_REG")
    ),
    DialectEntry(
        "torch-yaml", "analyzers.dialects.torch_yaml", (".yaml",), ("- name: ",), r"^- name: [\w.]+\(.*\) -> "
    ),
    DialectEntry(
        "aten",
        "analyzers.dialects.torch_yaml.backwards",
        (".cpp", ".cu", ".py"),
        ("cpu_kernel", "gpu_kernel", "@register_decomposition"),
        r"^(static |inline )*void \w*[bB]ackward\w*\(|^@register_decomposition\(\[?aten\.\w+backward",
    ),
    DialectEntry(
        "torch-cpp",
        "analyzers.dialects.torch_yaml.functions",
        CPP,
        ("AutogradContext",),
        r"\bbackward\s*\(\s*[\w:]*AutogradContext",
    ),
    DialectEntry(
        "paddle",
        "analyzers.dialects.paddle",
        CPP,
        ("Functor",),
        r"struct \w{1,80}Grad(\w{0,80}Functor|D[xy])",
    ),
    DialectEntry(
        "chainer", "analyzers.dialects.chainer", PYTHON, ("chainer", "FunctionNode"), CLASS, ("chainer",)
    ),
    DialectEntry("pytensor", "analyzers.dialects.pytensor", PYTHON, (*THEANOS, "ScalarOp"), CLASS, THEANOS),
    DialectEntry(
        "mygrad",
        "analyzers.dialects.mygrad",
        PYTHON,
        ("mygrad", "backward_var", "backward_a"),
        CLASS,
        ("mygrad",),
    ),
    DialectEntry(
        "tinygrad",
        "analyzers.dialects.tinygrad",
        PYTHON,
        ("tinygrad", "from .tensor import", "from ..tensor import"),
        r"^\w*grad\w*\s*(:[^=]+)?= PatternMatcher\(|^class \w+\(Function\)",
        ("tinygrad",),
    ),
    DialectEntry("paddle-pylayer", "analyzers.dialects.pylayer", PYTHON, ("PyLayer",), CLASS, ("paddle",)),
    DialectEntry(
        "mxnet-python", "analyzers.dialects.mxnet_python", PYTHON, ("mxnet",), r"def backward\b", ("mxnet",)
    ),
]

STANDARD_PACKAGES = (
    "abc builtins cmath collections contextlib copy dataclasses enum functools importlib inspect itertools "
    "logging math numbers operator os string sys textwrap threading types typing typing_extensions "
    "warnings __future__"
)

#: Top-level package, and the module whose `LIBRARY` gives its names a meaning.
VOCABULARIES = {
    **dict.fromkeys(STANDARD_PACKAGES.split(), "analyzers.vocabulary.standard"),
    **dict.fromkeys(("chainer", "chainerx"), "analyzers.vocabulary.chainer"),
    **dict.fromkeys(THEANOS, "analyzers.vocabulary.pytensor"),
    "mygrad": "analyzers.vocabulary.mygrad",
    "mlx": "analyzers.vocabulary.mlx",
    "mxnet": "analyzers.vocabulary.mxnet",
    "paddle": "analyzers.vocabulary.paddle",
    "tinygrad": "analyzers.vocabulary.tinygrad",
    **dict.fromkeys(("distutils", "packaging", "pkg_resources"), "analyzers.vocabulary.versions"),
    **dict.fromkeys(
        ("_prelude", "equinox", "flax", "jax_dataclasses", "keras", "tf_keras"),
        "analyzers.vocabulary.modules",
    ),
    "random": "analyzers.vocabulary.python_random",
    "chex": "analyzers.vocabulary.chex",
    "einops": "analyzers.vocabulary.einops",
    "six": "analyzers.vocabulary.six",
    "jax": "analyzers.vocabulary.jax",
    **dict.fromkeys(TENSORFLOWS, "analyzers.vocabulary.tensorflow"),
    "numba": "analyzers.vocabulary.numba",
    "numpy": "analyzers.vocabulary.numpy",
    "scipy": "analyzers.vocabulary.scipy",
    "torch": "analyzers.vocabulary.torch",
    "triton": "analyzers.vocabulary.triton",
    **dict.fromkeys(("pywt", "transformers"), "analyzers.vocabulary.torch.companions"),
}
#: The packages that offer tests something, which is all in one table.
TESTING = ("absl", "chex", "mxnet", "numpy", "parameterized", "pytest", "tensorflow", "torch", "unittest")


@cache
def all_dialects() -> list[DialectEntry]:
    added = installed("gradvet.dialects", "a DialectEntry", lambda entry: isinstance(entry, DialectEntry))
    return [*DIALECTS, *added]


def library_modules(package: str) -> list[str]:
    """The modules that define names under `package`; a dialect's own come first."""
    modules = [entry.module for entry in all_dialects() if package in entry.packages]
    modules += [VOCABULARIES[package]] if package in VOCABULARIES else []
    return [*modules, "analyzers.vocabulary.testing"] if package in TESTING else modules
