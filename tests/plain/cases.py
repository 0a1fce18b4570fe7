"""Functions with no hand-written rule. What is wrong with each follows from calculus, and from the chain rule
that multiplies a dropped branch's slope by zero."""

IMPORTS = {
    "torch": "import torch\nimport torch.nn.functional as F\n",
    "jax": "import jax\nimport jax.numpy as jnp\n",
}


def source(framework, body, parameters="x"):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"{IMPORTS[framework]}\ndef f({parameters}):\n{lines}"


#: The source, the grounds, and whether it has a usual fix.
NONFINITE = {
    "a dropped root": (source("torch", "return torch.where(x > 1, x.sqrt(), x)"), "derivative", True),
    "a dropped quotient": (
        source("jax", "return jnp.where(x == 0, 1.0, jnp.sin(x) / x)"),
        "derivative",
        True,
    ),
    "a dropped overflow": (source("jax", "return jnp.where(x > 0, x, jnp.expm1(x))"), "derivative", True),
    "a squared norm": (source("jax", "return jnp.linalg.norm(x) ** 2"), "derivative", False),
    "a clamp at the singular value": (source("torch", "return torch.acos(x.clamp(-1, 1))"), "guard", False),
    "an epsilon after the root": (
        source("torch", "return x / (torch.sqrt((x * x).sum()) + 1e-8)"),
        "guard",
        True,
    ),
    "a root of a rectified value": (
        source("jax", "return jnp.sqrt(jnp.maximum(x, 0.0))"),
        "guard",
        True,
    ),
    "a mask that comes too late": (
        source(
            "torch", "y = x.exp()\nreturn y if mask is None else torch.where(mask, y, 0.0)", "x, mask=None"
        ),
        "derivative",
        False,
    ),
}
QUIET = {
    "a plain root": source("torch", "return (x * x).sum().sqrt()"),
    "a plain norm": source("jax", "return jnp.linalg.norm(x)"),
    "PyTorch's norm is zero at zero": source("torch", "return x.norm() ** 2"),
    "a safe operand": source("torch", "return torch.where(x > 1, torch.where(x > 1, x, 1.0).sqrt(), x)"),
    "an epsilon under the root": source("jax", "return x / jnp.sqrt((x * x).sum() + 1e-8)"),
    "a clamp above zero": source("torch", "return x.clamp(min=1e-6).log()"),
    "a value that is not finite": source("torch", "return x.log()"),
    "fused functions": source("torch", "return F.elu(x) / 2 + F.softplus(x) + x.log_softmax(-1)"),
    "the author says so": source(
        "torch", '"""Its gradient is infinite at 1."""\nreturn x.clamp(-1, 1).acos()'
    ),
    "an exponent that nothing states": source("jax", "return x**p", "x, p: float"),
    "a masked error": source("torch", "y = x**2\nreturn y if mask is None else y[mask]", "x, mask=None"),
    "a true kink": source("torch", "return x.abs() / 2"),
    "a straight-through estimator": source("torch", "return x + (x.abs() / 2 - x).detach()"),
    "no gradient is taken": source(
        "torch", "with torch.no_grad():\n    return torch.where(x > 1, x.sqrt(), x)"
    ),
    "a statistic that nobody differentiates": source("torch", "return x / x.abs().max().item()"),
}
#: Each is smooth at zero, with a slope of a half.
SOFTPLUS = source("torch", "return x.clamp(min=0) + torch.log1p(torch.exp(-x.abs()))")
