"""The slips that people make in gradient code, and how each kind of code spells an edit.

In a template `A` is the expression being edited, `B` another operand, `G` a generator of graph nodes
and `N` the forward's node.
"""

from __future__ import annotations

#: Names that get taken for one another. A trailing underscore or a prefix is kept.
SIBLING_GROUPS = """
    sin cos tan | sinh cosh tanh | sin sinh | cos cosh | tanh sigmoid | tan tanh | asin acos | arcsin arccos
    exp log | exp expm1 | log log1p | log log2 log10 | sqrt rsqrt square | reciprocal square | erf erfc
    digamma lgamma | abs sign | floor ceil | real imag | triu tril | softmax log_softmax | sigmoid softplus
    add sub | add subtract | plus minus | mul div | multiply divide | addcmul addcdiv | mul add | mm mul
    sum mean | cumsum cumprod | max min | maximum minimum | amax amin | any all | clamp_min clamp_max
    gt lt ge le | greater less greater_equal less_equal | greater lesser | eq ne | logical_and logical_or
    zeros_like ones_like | zeros ones | new_zeros new_ones | squeeze unsqueeze | scatter scatter_add
    index_copy index_add | fft ifft | rfft irfft
"""
SIBLINGS: dict[str, list[str]] = {}
for _group in SIBLING_GROUPS.replace("\n", "|").split("|"):
    for _name in _group.split():
        _known = SIBLINGS.setdefault(_name, [])
        _known += [other for other in _group.split() if other != _name and other not in _known]

#: For each operator, what it may have been meant to be, likeliest first.
OPERATORS = {
    "+": ("-", "*"),
    "-": ("+",),
    "*": ("/", "+", "-", "@", "**"),
    "/": ("*",),
    "c/": ("*",),
    "//": ("/",),
    "**": ("*",),
    "@": ("*",),
    "&": ("|",),
    "|": ("&",),
}
COMPARISONS = {
    "<": (">", "<=", ">="),
    "<=": (">=", "<", ">"),
    ">": ("<", ">=", "<="),
    ">=": ("<=", ">", "<"),
    "==": ("!=",),
    "!=": ("==",),
}

_NODE = 'nnvm::NodeEntry{MakeNode("NAME", N->attrs.name + "_NAME", {INPUTS}, nullptr, &N)}'


def _node(name: str, inputs: str) -> str:
    return _NODE.replace("NAME", name).replace("INPUTS", inputs)


ARITHMETIC = {
    "negate": ["-A"],
    "scale": ["B * A"],
    "shrink": ["A / B"],
    "times": ["B * A"],
    "over": ["A / B"],
    "complement": ["1 - A"],
}
#: By the name of an array's flavor. A form that the flavor lacks fails when it is tried.
NOTATIONS: dict[str, dict[str, list[str]]] = {
    "NodeEntry": {
        "negate": ["G.negative(A)", "G.mul(A, -1.0)", "G.mul(-1.0, A)", _node("negative", "A")],
        "scale": ["G.mul(A, B)", "G.mul(B, A)"],
        "times": ["G.mul(B, A)", _node("elemwise_mul", "B, A")],
        "over": ["G.div(A, B)", _node("elemwise_div", "A, B")],
    },
}
#: Forms for arrays with axes, in Python and in ATen's C++.
TRANSPOSES = {True: ["A.t()", "A.T", "A.transpose(-1, -2)", "A.swapaxes(-1, -2)"], False: ["A.mT()"]}
SUMS = ["A.sum(0)", "A.sum()", "A.sum(-1)", "A.sum(1)"]
NEW_AXES = ["A.unsqueeze(-1)", "A[..., None]"]
TERMS = ["A - B", "A + B", "B - A"]
CONSTANT_TERMS = ["A - 1", "1 + A", "1 - A", "1 / A", "A ** 2"]
WITH_TRANSPOSE = ["A + A.mT", "A - A.mT"]
LOST_CALLS = ["abs(A)", "A ** 0.5"]
#: In PyTorch's spelling, and in NumPy's.
LOST_AXES = {
    is_torch: [f"A.sum({axis}, {word}=True)" for axis in (-1, 1, 0)] + new
    for is_torch, word, new in (
        (True, "keepdim", ["A.unsqueeze(1)", "A.unsqueeze(-2)", "A.transpose(0, 1)"]),
        (False, "keepdims", ["A[:, None]", "A[..., None, :]", "A.swapaxes(0, 1)"]),
    )
}
CONJUGATES = ["A.conj()", "conj(A)"]
COPIES = ["A.clone()", "A.copy()"]
KEEP_AXES = ("keepdim", "keepdims")
REDUCTIONS = ("sum", "mean", "amax", "amin", "prod", "norm", "logsumexp")

#: Words in a declaration that choose what a rule is given. They are in no rule's tree.
WIRINGS = [("ElemwiseGradUseIn", "ElemwiseGradUseOut"), ("ElemwiseGradUseOut", "ElemwiseGradUseIn")]
