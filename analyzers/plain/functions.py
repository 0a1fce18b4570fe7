"""Which functions and methods may be such operators. It reads text only, before any worker starts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzers.coverage.blocks import Block, blocks_of
from analyzers.limits import FILE_SIZE
from analyzers.source.change import Change
from analyzers.source.kinds import is_product

IMPORTS = {
    "torch": re.compile(r"^\s*(?:import|from)\s+torch\b", re.MULTILINE),
    "jax": re.compile(r"^\s*(?:import|from)\s+jax\b", re.MULTILINE),
}
#: Something that can be singular, cut the graph or write in place. Without any, a change is not run.
HAZARD = re.compile(
    r"/|\*\*\s*[-\d(]|[-+*\]]\s*=[^=]|[a-z]_\(|\b(?:\w*(?:sqrt|pow|log|exp|norm|cos|sin|tan|div|where|abs|max|min|cl[ai]"
    r"|[tT]ensor|gather|reduce|scatter|broadcast)\w*|item|float|tolist|std|hypot|cbrt|reciprocal)\("
)
#: These have rules of their own, or are no calls.
NOT_PLAIN = re.compile(
    r"^\s*@.*(?:custom_|\.def[jv]|property|\.setter|overload|abstract)|\bctx\b", re.MULTILINE
)
HAS_RULE = re.compile(r"^@.*(?:custom_(?:[jv][jv]p|gradient)|\.def[jv])|^[\w.]+\.def[jv]", re.MULTILINE)
COLLECTIVE = re.compile(r"\b(?:all_(?:gather|reduce|to_all)\w*|_all_gather_base|reduce_scatter\w*)\(")
LOSS = re.compile(r"(?i)loss|criteri")


def framework_of(text: str) -> str | None:
    return next((name for name, pattern in IMPORTS.items() if name in text and pattern.search(text)), None)


def name_of(block: Block) -> str:
    return f"{block.owner.name}.{block.name}" if block.owner else block.name


def functions_in(path: str, text: str) -> dict[str, Block]:
    if not path.endswith(".py") or len(text) > FILE_SIZE or framework_of(text) is None:
        return {}
    return {name_of(block): block for block in blocks_of(path, text) if is_plain(block)}


def is_plain(block: Block) -> bool:
    is_special = block.name.startswith("__") and block.name != "__call__"
    returns = re.search(r"\breturn +\S", block.code) is not None
    return (
        block.is_function and returns and not (is_special or has_rule(block) or NOT_PLAIN.search(block.code))
    )


def has_rule(block: Block) -> bool:
    methods = block.owner.methods if block.owner else ()
    return any(one.name == "backward" for one in methods) or HAS_RULE.search(block.code) is not None


def behind_rules(blocks: list[Block]) -> set[Block]:
    """The private functions that only operators with rules of their own use. Nothing differentiates them."""
    ruled = set(filter(has_rule, blocks))
    helpers = {
        one.name: one
        for one in blocks
        if one.is_function and not one.owner and one.name.startswith("_") and one not in ruled
    }

    def reached(users: list[Block]) -> set[Block]:
        found: set[Block] = set()
        while users:
            fresh = {helpers[name] for name in users.pop().words if name in helpers} - found
            found |= fresh
            users += fresh
        return found

    behind = reached(list(ruled)) if helpers else set()
    if not behind:
        return set()
    return behind - reached([one for one in blocks if one not in behind and one not in ruled])


def is_distributed_loss(path: str, text: str, block: Block) -> bool:
    """By its name or its file's. A function that takes a loss only reports it."""
    head = re.search(r"\bdef \w+(.*)", block.code)
    is_loss = LOSS.search(f"{path} {name_of(block)}") and not (head and "loss" in head[1])
    return bool(is_loss and "distributed" in text and COLLECTIVE.search(text))


def function_named(path: str, text: str, name: str) -> tuple[str, Block] | None:
    """A module's name stands for the method that calling it runs."""
    functions = functions_in(path, text)
    names = (name, f"{name}.forward", f"{name}.__call__")
    return next(((one, functions[one]) for one in names if one in functions), None)


def changed_functions(change: Change, path: str) -> Iterator[tuple[str, Block]]:
    """Those whose code differs from the base's in more than spacing, comments and text."""
    file = change.file(path)
    if file is None or not is_product(path) or not path.endswith(".py"):
        return
    lines = {*file.added, *(hunk.new_start for hunk in file.hunks)}
    text = change.head.read(path) or ""
    functions = functions_in(path, text)
    touched = {
        name: block
        for name, block in functions.items()
        if any(block.line <= line <= block.end_line for line in lines) and HAZARD.search(block.code)
    }
    old = (
        functions_in(file.old_path, change.base.read(file.old_path) or "")
        if touched and file.old_path
        else {}
    )
    hidden = behind_rules(blocks_of(path, text)) if touched else set()
    changed = {
        name: block
        for name, block in touched.items()
        if block not in hidden and (name not in old or essence(old[name]) != essence(block))
    }
    # A helper's collective does its harm in the loss that calls the helper.
    helpers = {block.name for block in changed.values() if COLLECTIVE.search(block.code)}
    for name, block in functions.items():
        if name in changed or (helpers and helpers & block.words and is_distributed_loss(path, text, block)):
            yield name, block


def essence(block: Block) -> str:
    """Without annotations, which the head of a function and the start of a line hold."""
    code = re.sub(r"^(\s*\w+)\s*:[^=\n]+=", r"\1=", block.code, flags=re.MULTILINE)
    head = re.search(r"^\s*(?:async )?def .*", code, re.MULTILINE)
    if head:
        code = code.replace(head[0], " ".join(re.findall(r"=\s*([^,)]*)", head[0])))
    return re.sub(r"[\s,'\"]", "", code)
