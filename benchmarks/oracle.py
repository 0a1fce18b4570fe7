"""Real PyTorch's opinion of an operator's variants. It runs the clones' code, so it has its own process.

Each line of standard input is one JSON request, and gets one line of standard output.
"""

import ast
import contextlib
import importlib
import importlib.util
import json
import re
import sys
import warnings

import torch


class Excerpts:
    """Imports a repository's modules only as far as one operator reaches into them."""

    def __init__(self, modules):
        self.modules = modules
        self.roots = {name.partition(".")[0] for name in modules}

    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in self.roots:
            return None
        is_package = self.modules.get(name, {}).get("package", True)
        known = any(f"{one}.".startswith(f"{name}.") for one in self.modules)
        return importlib.util.spec_from_loader(name, self, is_package=is_package) if known else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        excerpt = self.modules.get(module.__name__, {"text": "", "lines": []})
        for statement in ast.parse(excerpt["text"]).body:
            if any(
                first <= statement.end_lineno and statement.lineno <= last for first, last in excerpt["lines"]
            ):
                for part in one_by_one(statement):
                    with contextlib.suppress(Exception):
                        exec(compile(ast.Module([part], []), module.__name__, "exec"), vars(module))


def one_by_one(statement):
    """An import of several names as several imports, since only some of the names are there."""
    if not isinstance(statement, ast.ImportFrom | ast.Import):
        return [statement]
    return [type(statement)(**{**vars(statement), "names": [name]}) for name in statement.names]


@contextlib.contextmanager
def loaded(modules, module, name):
    finder = Excerpts(modules)
    sys.meta_path.insert(0, finder)
    try:
        yield getattr(importlib.import_module(module), name)
    finally:
        sys.meta_path.remove(finder)
        for known in [one for one in sys.modules if one.partition(".")[0] in finder.roots]:
            del sys.modules[known]


def decode(value, leaves):
    if isinstance(value, list):
        return tuple(decode(item, leaves) for item in value)
    if not isinstance(value, dict):
        return value
    tensor = torch.tensor(value["real"], dtype=getattr(torch, value["dtype"])).reshape(value["shape"])
    if "imag" in value:
        tensor = torch.complex(tensor, torch.tensor(value["imag"]).reshape(value["shape"]))
    if value["differentiated"]:
        leaves.append(tensor.requires_grad_())
    return tensor


def call(function, arguments):
    torch.manual_seed(0)
    outputs = function.apply(*(one.clone() if torch.is_tensor(one) else one for one in arguments))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    return tuple(one for one in outputs if torch.is_tensor(one) and one.requires_grad)


def gradients(function, encoded):
    """None if it raises."""
    leaves = []
    try:
        outputs = call(function, decode(encoded, leaves))
        upstream = [torch.randn_like(one) for one in outputs]
        found = torch.autograd.grad(outputs, leaves, upstream, allow_unused=True)
    except Exception:
        return None
    # The upstream gradient is a result too: whoever else reads it sees a write to it.
    return [
        torch.zeros_like(x) if one is None else one for one, x in zip(found, leaves, strict=True)
    ] + upstream


def outputs(function, encoded):
    try:
        return [one.detach() for one in call(function, decode(encoded, []))]
    except Exception:
        return None


def same(found, expected):
    if found is None or [one.shape for one in found] != [one.shape for one in expected]:
        return False
    return all(
        torch.allclose(a, b.to(a.dtype), rtol=2e-3, atol=1e-4 * b.abs().max().item() + 1e-6)
        for a, b in zip(found, expected, strict=True)
        if b.numel()
    )


def passes(test, function):
    """The operator is handed to the test, since only an excerpt of its module can be imported."""
    names = {function.__name__: function}
    torch.set_default_dtype(torch.float32)
    try:
        exec(re.sub(rf"from \S+ import {function.__name__}\n", "", test), names)
        next(value for name, value in names.items() if name.startswith("test_"))()
    except Exception:
        return False
    finally:
        torch.set_default_dtype(torch.float64)
    return True


def passes_gradcheck(function, encoded):
    try:
        return torch.autograd.gradcheck(lambda *inputs: call(function, inputs), decode(encoded, []))
    except Exception:
        return False


def answer(request):
    """For each variant: whether its gradients are the first one's, and whether it passes gradcheck."""
    replies, expected, original = [], None, None
    for modules in request["variants"]:
        with loaded(modules, request["module"], request["name"]) as function:
            found = [gradients(function, one) for one in request["inputs"]]
            expected = expected or found
            usable = [at for at, one in enumerate(expected) if one and all(g.isfinite().all() for g in one)]
            if 0 not in usable:
                return None
            checked = request["gradcheck"] and passes_gradcheck(function, request["inputs"][0])
            results = [outputs(function, request["inputs"][at]) for at in usable]
            original = original or results
            replies.append(
                {
                    "same": all(same(found[at], expected[at]) for at in usable),
                    "same outputs": all(map(same, results, original)),
                    "gradcheck": checked,
                    "test": request["test"] and passes(request["test"], function),
                }
            )
    return replies


def main():
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                reply = answer(json.loads(line))
        except (AttributeError, ImportError):
            reply = None
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
