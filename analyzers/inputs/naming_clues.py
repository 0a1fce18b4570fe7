"""What names, annotations and docstrings commonly say about an argument."""

from __future__ import annotations

import re
from math import inf
from typing import Any


def words(pattern: str) -> re.Pattern[str]:
    """Matches any of these as a whole part of a snake_case name."""
    return re.compile(rf"(?:^|_)(?:{pattern})\d*(?:$|_)", re.IGNORECASE)


EPSILON = words("eps|epsilon|tol|tolerance|jitter|reg|regularization|tiny|delta_min")
FRACTION = words("p|prob|probability|dropout|rate|ratio|smooth|smoothing|momentum|decay|fraction|keep")
LOWER = words("min|low|lower|lo|minimum")
UPPER = words("max|high|upper|hi|maximum")
ITERATIONS = words("n?iters?|iterations?|maxiter|steps|niter")
PADDING_ROW = words("padding_idx|padding_index|pad_idx")
PERMUTATION = words("perm|permutation|order")
#: Options for which zero and negative values make sense.
SIGNED = words(
    "slope|alpha|leak|scale|factor|coef|coeff|c|a|b|shift|offset|bias|weight|lam|lambd|lambda|value|threshold|exponent|power|n|k"
)

KINDS_BY_NAME = [
    (words("dim|axis"), "axis"),
    (words("dims|axes"), "axes"),
    (words("mask|masks|keep_mask|cond|condition"), "mask"),
    (re.compile(r"^(ignore|padding|pad)_(index|idx|label)$|_ignore$|^ignore"), "sentinel"),
    (words("idx|idxs|index|indices|indexes|inds?|ids|labels?|targets?|perm|permutation"), "index"),
    (
        re.compile(r"^(is|use|has|with|return|do|skip|keep)_|^(training|train|inplace|keepdims?|normalize)$"),
        "flag",
    ),
    (ITERATIONS, "count"),
    (
        words("n|num|k|size|stride|groups?|bits?|nbits|count|order|degree|rank|dilation|padding|levels?"),
        "count",
    ),
    (words("shape"), "shape"),
    (words("dtype"), "dtype"),
    (words("device"), "device"),
    (words("reduction"), "reduction"),
    (words("weights?|bias|x|y|inputs?|other|w"), "floats"),
    (words("alpha|beta|gamma|scale|slope|temperature|tau|sigma|eps|threshold|p"), "number"),
]
KINDS_BY_ANNOTATION = [
    (re.compile(r"Tensor|[Aa]rray|Variable"), "floats"),
    (re.compile(r"(?i)(tuple|list|sequence)\["), "shape"),
    (re.compile(r"\b(float|Number|Real)\b"), "number"),
    (re.compile(r"\bint\b"), "count"),
    (re.compile(r"\bbool\b"), "flag"),
    (re.compile(r"\bdtype\b"), "dtype"),
]
KIND_BY_ROLE = {
    "callable": "unknown", "mapping": "mapping", "index": "index", "mask": "mask", "axes": "axes",
    "dtype": "dtype", "device": "device",
    "count": "count", "flag": "flag", "shape": "shape", "subscript": "index", "sequence": "shape",
}  # fmt: skip
#: The values of the kinds that need no more thought.
VALUES: dict[str, tuple[Any, ...]] = {
    "flag": (False, True),
    "axes": ((-1,), (0,), (1, 0), (0, 1)),
    "shape": ((4,), (3, 4), (2, 2), (4, 3), (12,), ((0, 2), (3, 5))),
    "device": ("cpu",),
    "reduction": ("mean", "sum", "none"),
    "sentinel": (-100,),
    "none": (None,),
    "mapping": ({},),
}
DOMAINS_BY_NAME = [
    (EPSILON, "tiny"),
    (words("chol|cholesky|tril|scale_tril"), "lower triangular"),
    (words("probs?|probabilit(y|ies)"), "unit"),
    (words("var|variance|std|sigma|scale|temperature|tau|rate|concentration|lengths?|counts?"), "positive"),
]
SHAPES_BY_NAME = [
    (words("bias"), "last"),
    (
        re.compile(f"{EPSILON.pattern}|{words('alpha|threshold|temperature|tau|lambd?a?').pattern}", re.I),
        "scalar",
    ),
]
#: Functions that need a structured matrix.
STRUCTURES = [
    ({"cholesky", "cholesky_ex", "potrf", "logdet"}, "positive definite"),
    ({"eigh", "eigvalsh", "symeig"}, "symmetric"),
    ({"sqrtm", "logm"}, "positive spectrum"),
]
#: How an assumed domain is worded, where "is <its name>" will not do.
DOMAIN_WORDS = {
    "unit": "is between 0 and 1",
    "signed unit": "is between -1 and 1",
    "simplex": "sums to 1 along its last axis",
    "channel simplex": "sums to 1 along axis 1",
    "binary": "holds only 0 and 1",
    "one hot": "holds a single 1 in each row",
    "signs": "holds only -1 and 1",
    "unit norm": "has rows of length 1",
    "equal halves": "has two equal halves along its last axis",
    "equal pairs": "holds each value twice in a row along its last axis",
    "palindromic": "reads the same backwards",
    "positive spectrum": "has positive eigenvalues",
}
DOCUMENTED_DOMAINS = [
    (re.compile(pattern, re.IGNORECASE), domain)
    for pattern, domain in [
        (r"positive.(semi.?)?definite|\b[sh]pd\b|\bpsd\b", "positive definite"),
        (r"(?<!non-)\b(symmetric|hermitian)( \w+)? matri", "symmetric"),
        (r"sums? (up )?to (1|one)|(?<!log.)probability (distribution|vector)|one.hot|simplex", "simplex"),
        (r"unit.(norm|length|vector|quaternion)|(?<!un)normali[sz]ed", "unit norm"),
        (r"(?<!log.)probabilit|in \[0, ?1\]|between 0 and 1", "unit"),
        (r"\bbinary\b|0/1|\b0 or 1", "binary"),
        (r"(?<!un)sorted", "sorted"),
        (r"non-?negative|\bpositive\b(?! or| and)", "positive"),
    ]
]
CONVOLVES = re.compile(r"conv(_transpose)?[12]d|pool[12]d")
ORTHOGONAL = re.compile(r"(?<!non-)\b(orthogonal|orthonormal|rotation) matri", re.IGNORECASE)
KERNEL = words("weights?|w|kernel")
CONTAINER_MEMBERS = {"get", "items", "keys", "append", "lower", "index"}
COMPLEX_CALLS = {"is_complex", "iscomplexobj", "view_as_real"}


def first_match(table: list[tuple[re.Pattern[str], str]], text: str) -> str | None:
    return next((meaning for pattern, meaning in table if pattern.search(text)), None)


def kind_by_name(name: str) -> str | None:
    return first_match(KINDS_BY_NAME, name)


def kind_by_annotation(annotation: str) -> str | None:
    return first_match(KINDS_BY_ANNOTATION, annotation)


def domain_by_name(name: str) -> str:
    return "real" if "log" in name else first_match(DOMAINS_BY_NAME, name) or "real"


def domain_in_words(label: str, domain: str) -> str:
    return f"`{label}` {DOMAIN_WORDS.get(domain, f'is {domain}')}"


def interval_by_name(name: str) -> tuple[float, float] | None:
    """Keeps an array of lower bounds below one of upper bounds."""
    return (0.2, 0.6) if LOWER.search(name) else (1.2, 1.7) if UPPER.search(name) else None


def shape_by_name(name: str) -> str:
    return first_match(SHAPES_BY_NAME, name) or "same"


def kind_of_value(value: Any, named: str | None, annotated: str | None, enumerated: bool) -> str:
    """The kind of a parameter that is known to take `value`. `stated` means that nothing is guessed."""
    if isinstance(value, bool):
        return "flag"
    if isinstance(value, float) or (isinstance(value, int) and "number" in (named, annotated)):
        return "number"
    if isinstance(value, int) and not enumerated and named != "sentinel":
        return "count"
    return "stated"


def value_key(value: Any) -> str:
    plain = value is None or isinstance(value, int | float | complex | str)
    if isinstance(value, tuple | list):
        return f"{type(value).__name__}({','.join(map(value_key, value))})"
    return repr(value) if plain else str(id(value))


def about(name: str, prose: str) -> str:
    """The entry for this parameter in a docstring."""
    entry = re.search(
        rf"^([ \t]*)(?::param |[-*] )?`*{re.escape(name)}`*\s*[:(].*(?:\n\1[ \t]+\S.*)*", prose, re.MULTILINE
    )
    return entry[0] if entry else ""


def documented_rank(name: str, prose: str) -> int | None:
    """From an entry such as `x: shape (N, C)` or `x: n x d`."""
    entry = about(name, prose)
    if re.search(r"\.\.\.|\*|\bany\b|\bor\b", entry):
        return None
    if counted := re.search(r"\b([1-5])-?(?:[dD]\b|dim)", entry):
        return int(counted[1])
    if listed := re.search(
        r"[(\[]\s*\w+\s*(?:,\s*\w+\s*){1,4}[)\]]", re.sub(r"\([^)]*(?:Tensor|optional)[^)]*\)", "", entry)
    ):
        return listed[0].count(",") + 1
    crossed = re.search(r"\w+(?: x \w+)+", entry)
    return crossed[0].count(" x ") + 1 if crossed else None


def documented_domain(name: str, prose: str, primary: bool) -> str | None:
    """From its entry; for the main argument, a kind of matrix may be named anywhere."""
    return first_match(DOCUMENTED_DOMAINS, about(name, prose)) or (
        first_match(DOCUMENTED_DOMAINS[:2], prose) if primary else None
    )


def documented_bounds(name: str, prose: str) -> tuple[float, float]:
    """From prose such as `alpha > 1` or an entry that says "positive"."""
    entry = about(name, prose)
    low = 0.0 if re.search(r"(?i)\b(positive|non-?negative)\b", entry) else -inf
    high = inf
    text = " ".join([entry, *re.findall(rf"\b{re.escape(name)}\s*[<>]=?\s*-?[\d.]+", prose)])
    for sign, number in re.findall(r"([<>])=?\s*(-?\d+(?:\.\d+)?)", text):
        low, high = (max(low, float(number)), high) if sign == ">" else (low, min(high, float(number)))
    return (low, high) if low < high else (-inf, inf)
