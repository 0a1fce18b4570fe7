"""The order to which a piece of test code differentiates, judged by the calls in it."""

from __future__ import annotations

import re

CALLED = re.compile(r"\b(\w+)\s*\(|^\s*@[\w.]*?(\w+)\s*$", re.MULTILINE)
#: Checkers that count even where they are only named, as in a table of parameters or in `partial`.
HANDED_OVER = re.compile(r"\b(?:grad)?gradcheck\b")
DIFFERENTIATES = re.compile(
    r"grad(?!e|u)|backward|backprop|[jv][jv]p|jac(?:obian|fwd|rev)|deriv|linearize|pullback|pushforward"
    r"|^(?:[LR]_?op|check_consistency)$",
    re.IGNORECASE,
)
#: These only prepare for differentiation, or prevent it.
SWITCHES = re.compile(
    r"(no|requires?|zero|attach|stop|retain|enable|clear|block|is|set|clip|detach)_?grad|upgrad|compat"
    r"|adagrad|no_backprop|^test",
    re.IGNORECASE,
)
TWICE = re.compile(
    r"grad_?grad|(?:double|triple)_?(?:grad|back)|hessian|hvp|vhp|laplacian$"
    r"|(?:second|third|higher|nth|2nd)_?(?:order|deriv|grad)",
    re.IGNORECASE,
)
TRANSFORM = r"(?:e?grad|value_and_grad|elementwise_grad|jacobian|jacfwd|jacrev|deriv)"
NESTED = re.compile(
    rf"\b{TRANSFORM}\((?:\s*(?:lambda[^:]*:)?\s*[\w.]+\()*?\s*(?:lambda[^:]*:)?\s*[\w.]*?\b{TRANSFORM}\("
)
KEEPS_GRAPH = re.compile(r"\b(?:create_graph|enable_double_backprop)\s*=\s*(?!False)\w")
#: A name for a derivative: `first = grad(f)`, or a function that returns one.
NAMED_DERIVATIVE = re.compile(
    rf"(?:\b(\w+),?\)?\s*=|def (\w+)\(.*\n\s*return\b).*\b(?:{TRANSFORM}|gradient)\("
)
#: The checkers of JAX and HIPS autograd, which go to second order unless they are told otherwise.
CHECKER = re.compile(r"\b(?:check_grads|combo_check)\((.*)")
FIRST_ORDER_ONLY = re.compile(
    r"\border\s*=\s*1\b|[\])\w],\s*1\s*(?:\)\s*$|,\s*(?:modes|[ar]tol|eps|\[?\(?\"))"
)
#: Frameworks' base classes and decorators that bring tests with them.
BRINGS_TESTS = {"FunctionTestCase": 2, "unary_math_function_unittest": 2, "LinkTestCase": 1}


def called_names(code: str) -> list[str]:
    return [call or decorator for call, decorator in CALLED.findall(re.sub(r"\b(?:def|class) \w+", "", code))]


def order_of(code: str, known: frozenset[str] = frozenset()) -> int:
    """0, 1 or 2. The names of `known` helpers are no evidence, since their code can be read."""
    called = {*called_names(code), *HANDED_OVER.findall(re.sub(r"\bimport .*", "", code))} - known
    brought = max((order for name, order in BRINGS_TESTS.items() if name in code), default=0)
    checks = [bool(FIRST_ORDER_ONLY.search(rest)) for rest in CHECKER.findall(code)]
    if any(map(TWICE.search, called)) or not all(checks):
        return 2
    if not checks and not any(DIFFERENTIATES.search(name) and not SWITCHES.search(name) for name in called):
        return brought
    return 2 if is_repeated(code) else max(brought, 1)


def is_repeated(code: str) -> bool:
    if NESTED.search(code) or re.search(r"GradientTape\(.*(?:\n.*)?GradientTape\(", code):
        return True
    names = {plain or function for plain, function in NAMED_DERIVATIVE.findall(code)}
    if any(
        re.search(rf"\b(?:{TRANSFORM}|[jv][jv]p)\((?:\s*lambda[^:]*:)?\s*{name}\b", code) for name in names
    ):
        return True
    calls = re.findall(r"\b(?:grad|backward)\(", code)
    return bool(KEEPS_GRAPH.search(code)) and (len(calls) > 1 or bool(re.search(r"\b(?:for|while)\b", code)))
