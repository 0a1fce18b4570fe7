"""Every function and method in the tables agrees with real PyTorch, so a name without a test fails."""

import ast
import inspect
import re
from pathlib import Path

import pytest

from analyzers.vocabulary.torch import FUNCTIONS, TORCH
from tests.vocabulary.torch_calls import CALLS
from tests.vocabulary.torch_harness import assert_agrees, assert_raises, run_torch
from tests.vocabulary.torch_layer_calls import LAYER_CALLS

pytestmark = pytest.mark.frameworks

#: Removed from PyTorch, and so compared with what replaced it.
REMOVED = {"torch.eig"}
ARGUMENTS = {name: lists for names, lists in (CALLS | LAYER_CALLS).items() for name in names.split()}
METHODS = {
    f"torch.Tensor.{name}": method for name, method in TORCH.methods.items() if not name.startswith("__")
}
ENTRIES = FUNCTIONS | METHODS
#: Names that need more than one call are tested in snippets.
SNIPPETS = Path(__file__).with_name("test_torch_snippets.py").read_text()


def argument_lists(name):
    """The most specific entry of `CALLS`. An in-place variant shares that of its function."""
    *_, prefix, short = name.split(".")
    keys = [
        f"{prefix}.{short}",
        short,
        f"{prefix}.{short[:-1]}" * short.endswith("_"),
        short.removesuffix("_"),
    ]
    return next((ARGUMENTS[key].split("|") for key in keys if key in ARGUMENTS), None)


def by_keyword(name, arguments):
    """The same arguments under gradvet's names for the parameters, or None if some have no name."""
    call = ast.parse(f"f({arguments})").body[0].value
    parameters = list(inspect.signature(ENTRIES[name]).parameters.values())[: len(call.args)]
    if "*" in arguments or any(
        parameter.kind is not parameter.POSITIONAL_OR_KEYWORD for parameter in parameters
    ):
        return None
    pairs = zip(parameters, call.args, strict=True)
    texts = [f"{parameter.name}={ast.unparse(value)}" for parameter, value in pairs]
    if name in METHODS:
        texts[0] = ast.unparse(call.args[0])
    return ", ".join([*texts, *map(ast.unparse, call.keywords)])


def check(name, arguments, shown):
    """Whether PyTorch accepts the call. gradvet must do the same as it does."""
    snippet = f"r = {name}({arguments}); {shown}"
    try:
        run_torch(snippet)
    except (TypeError, NotImplementedError):
        return False  # the list is for another form of the name, or PyTorch has no kernel for the dtype
    except (RuntimeError, ValueError, IndexError):
        assert_raises(snippet)
        return False
    assert_agrees(snippet)
    return True


@pytest.mark.parametrize("name", sorted(ENTRIES))
def test_name_agrees_with_pytorch(name):
    pytest.importorskip("torch")
    lists = argument_lists(name)
    if lists is None or name in REMOVED:
        assert re.search(rf"\.{name.rpartition('.')[2]}\(", SNIPPETS), f"{name} has no test"
        return
    accepted = []
    for entry in lists:
        arguments, _, shown = (part.strip() for part in entry.partition(" => "))
        if check(name, arguments, shown or "r"):
            accepted.append((arguments, shown or "r"))
    assert accepted, f"PyTorch accepts none of the argument lists for {name}"
    arguments, shown = max(accepted, key=lambda pair: pair[0].count(",") - pair[0].count("="))
    is_positional = ".aten." in name or name == "torch.nn.functional.elu_"
    if not is_positional and (keywords := by_keyword(name, arguments)) is not None:
        assert check(name, keywords, shown), f"PyTorch does not accept {name}({keywords})"
