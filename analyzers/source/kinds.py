"""Which files the rules speak about. This runs before NumPy or libcst is loaded."""

from __future__ import annotations

import re

from analyzers.catalog import PYTHON, all_dialects
from analyzers.source.snapshot import holds_any

TEST_FOLDER = re.compile(r"(?:^|/)(?:\w+_)?(?:tests?|testing|unittests?)/", re.IGNORECASE)
TEST_NAME = r"(?:^|/)(?:tests?(?:_\w*)?|\w+_tests?|testing|conftest|unit_?tests?)\.\w+$"
SIDE_FOLDER = r"(?:^|/)(?:examples?|demos?|docs?|tutorials?|benchmarks?|notebooks?|third_?party|3rdparty)/"

CHECKS_GRADIENTS = re.compile(
    r"gradcheck|(?:check|verify)_\w*(?:grad|backward|order|[jv][jv]p)|combo_check|\.grad\b|\b(?:e?grad|[jv][jv]p"
    r"|value_and_grad|elementwise_grad|jacfwd|jacrev|jacobian|hessian|gradient)\("
)
#: Each match of that holds one of these, which are much quicker to look for.
CHECK_WORDS = ("grad", "vp(", "jp(", "check", "verify_", "jac", "hessian")
#: A dialect's markers also match models and trainers, which write no rule.
WRITES_RULE = (
    r"\bctx\b|register_autograd|[jv][jv]p|def_?(?:grad|linear)|custom_gradient|RegisterGradient|\bad\.\w+"
    r"|def (?:backward_\w+|grad|[LR]_op|pullback|pushforward)\b|(?:Function|Node|Op|Operation|Layer)\w*\):"
)
MACHINERY = r"(?:^|[/_])(?:autograd|autodiff|backprop)[/_.]|(?:^|/)(?:\w+_)?backward(?:_(?!compat)\w+)?\.\w+$"
#: These names have other meanings too, so the text must speak of differentiation.
MAYBE_MACHINERY = r"(?:^|/)(?:ad|tape|imperative|engine|grad(?:ients?)?(?:_\w+)?)\.\w+$"
ENGINE_WORDS = r"\b(?:[jv][jv]p|cotangents?|grad_fn|FGradient|(?:def|void) _?[bB]ackward)\b|::Backward\("

#: A line that gives something a gradient, in any library. If no dialect reads it, the report says so.
DECLARATION = re.compile(
    r"^[ \t]*(?:@[\w.]*(?:custom_(?:gradient|[jv][jv]p)|\.def_?(?:[jv][jv]p|bwd))\b|@\w+\.[jv][jv]p$"
    r"|[\w.]+\.(?:def[jv][jv]ps?|register_autograd)\(|def backward\(\s*ctx\b"
    r"|(?:\w+ = |return )(?:\w+\.)?(?:nn|linen|lift)\.custom_[jv][jv]p\()",
    re.MULTILINE,
)
DECLARATION_MARKERS = (
    *("custom_gradient", "custom_jvp", "custom_vjp", "custom_function", "def_bwd", "def_jvp"),
    *("defjvp", "defvjp", "register_autograd", "def backward"),
)
#: Files that can hold such a line, and that gradvet does not read.
UNREAD_SUFFIXES = (".pyx",)


def declares_operators(path: str, text: str) -> bool:
    return any(entry.matches(path, text) for entry in all_dialects()) or (
        path.endswith(PYTHON) and holds_any(text, DECLARATION_MARKERS) and bool(DECLARATION.search(text))
    )


def checks_gradients(text: str) -> bool:
    """Whether a test looks at gradients. One that only trains, with `loss.backward()`, does not."""
    for word in CHECK_WORDS:
        end = 0
        while (at := text.find(word, end)) >= 0:
            end = text.find("\n", at) + 1 or len(text)
            if CHECKS_GRADIENTS.search(text, text.rfind("\n", 0, at) + 1, end):
                return True
    return False


def is_test_file(path: str) -> bool:
    return bool(TEST_FOLDER.search(path) or re.search(TEST_NAME, path))


def is_product(path: str) -> bool:
    """Whether operators in this file are ones that the project ships, and so would test."""
    return not is_test_file(path) and not re.search(SIDE_FOLDER, path)


def is_gradient_code(path: str, text: str) -> bool:
    """Whether the `file` hooks are called for it: it holds operators, their tests, or an autograd engine."""
    is_python = path.endswith(PYTHON)
    if any(entry.matches(path, text) for entry in all_dialects()) and (
        not is_python or re.search(WRITES_RULE, text)
    ):
        return True
    if is_python and is_test_file(path) and checks_gradients(text):
        return True
    if re.search(MACHINERY, path):
        return re.search(r"grad|backward|train_mode|record", text, re.IGNORECASE) is not None
    return bool(
        re.search(MAYBE_MACHINERY, path) and re.search(ENGINE_WORDS, text) and "optimizer" not in text
    )
