"""The OpInfos: what PyTorch's tests promise about an operator, and what they know to fail."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.syntax.tree import Span

_FOLDER = "torch/testing/_internal/"
_FILES = (
    f"{_FOLDER}common_methods_invocations.py",
    *(f"{_FOLDER}opinfo/definitions/{name}.py" for name in ("linalg", "special", "fft")),
)
_HEAD = re.compile(r"""Info\(\s*(?:#.*\s*)*(?:name=)?['"]([\w.]+)['"]""")
_PART = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[(\[{}\]),]""")
_SKIP = re.compile(r"DecorateInfo\(")
_GRADIENT_TEST = "test_fn_grad"


def _arguments(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each argument stands, of the call whose bracket opens before `start`."""
    depth = 0
    for part in _PART.finditer(text, start):
        depth += (part[0] in "([{") - (part[0] in ")]}")
        if depth < 0 or (depth == 0 and part[0] == ","):
            yield start, part.start()
            start = part.end()
        if depth < 0:
            return


@dataclass(frozen=True)
class OpInfo:
    name: str
    path: str
    text: str
    #: Just inside its bracket.
    start: int

    @cached_property
    def places(self) -> dict[str, tuple[int, int]]:
        """Where the value of each keyword stands."""
        keyword = re.compile(r"(?:\s|#.*)*+(\w+)\s*=\s*")
        found = (
            (keyword.match(self.text, start, end), end) for start, end in _arguments(self.text, self.start)
        )
        return {each[1]: (each.end(), end) for each, end in found if each}

    def value(self, keyword: str) -> str:
        """As written; empty if it is not given."""
        return re.sub("#.*", "", self.text[slice(*self.places.get(keyword, (0, 0)))]).strip()

    def span(self, keyword: str = "") -> Span:
        line = self.text.count("\n", 0, self.places.get(keyword, [self.start])[0]) + 1
        return Span.of_lines(self.path, line, line)

    def _skips(self) -> Iterator[str]:
        """What skips the test of its gradient, or expects it to fail, on the CPU and in any build."""
        listed = self.value("skips") + self.value("decorators")
        for each in _SKIP.finditer(listed):
            skip = listed[each.end() : max((end for _, end in _arguments(listed, each.end())), default=0)]
            tests = re.findall(r"\btest_\w+", skip)
            is_about = _GRADIENT_TEST in tests or (not tests and re.search(r"Test(Bwd)?Gradients", skip))
            if (
                is_about
                and re.search("skip|expectedFailure", skip)
                and not re.search("active_if|cuda|mps|xpu", skip)
            ):
                yield skip

    @property
    def is_known_to_fail(self) -> bool:
        """Whether the authors know that its gradient is wrong on real numbers."""
        return any(not _is_about_complex(skip) for skip in self._skips())

    @property
    def promises_complex(self) -> bool:
        dtypes = self.value("backward_dtypes") or self.value("dtypes")
        return bool(re.search("complex|cdouble", dtypes)) and not any(map(_is_about_complex, self._skips()))


def _is_about_complex(skip: str) -> bool:
    dtypes = skip.partition("dtypes=")[2]
    return bool(re.search("complex|cdouble", dtypes)) and not re.search(r"\.(float64|double)", dtypes)


@lru_cache(maxsize=16)
def _heads(text: str) -> dict[str, list[tuple[str, int]]]:
    """By the name that ATen would have for the operator."""
    found: dict[str, list[tuple[str, int]]] = {}
    for head in _HEAD.finditer(text):
        if not head[1].startswith(("_refs.", "ops.")):
            name = head[1].removeprefix("nn.functional.").removeprefix("torch.ops.aten.").replace(".", "_")
            found.setdefault(name.strip("_"), []).append((head[1], head.start() + len("Info(")))
    return found


def has_opinfos(checkout: Checkout) -> bool:
    return checkout.project.snapshot.exists(checkout.root + _FILES[0])


def opinfos_of(checkout: Checkout, name: str) -> list[OpInfo]:
    """A private operator, or one that works in place, is tested by the OpInfo of its public name."""
    texts = {checkout.root + path: checkout.text(path) for path in _FILES}
    return [
        OpInfo(public, path, text, start)
        for path, text in texts.items()
        for public, start in _heads(text).get(name.strip("_"), ())
    ]


def is_mentioned(checkout: Checkout, name: str) -> bool:
    return any(name.strip("_") in checkout.text(path) for path in _FILES)
