"""The `ctx` of one call. It is a node of the graph, and no instance of the operator's class."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.attributes import find_attribute, get_attribute
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Class, Instance, Object, Opaque, Partial
from analyzers.syntax.tree import Span
from analyzers.vocabulary.torch.history import Saved, check_usable
from analyzers.vocabulary.torch.table import require

#: The methods that only note their arguments, each with the attribute that holds them.
NOTES = {
    "save_for_backward": "to_save",
    "save_for_forward": "saved_for_forward",
    "mark_dirty": "dirty_tensors",
    "mark_non_differentiable": "non_differentiable",
    "mark_shared_storage": "shared_pairs",
}
READ_ONLY = ("saved_tensors", "saved_variables", "next_functions", "requires_grad", "metadata")
NOT_MODELLED = """
    next_functions name register_hook register_prehook apply apply_jvp _raw_saved_tensors _sequence_nr
    _input_metadata _materialize_non_diff_grads _is_compiled_autograd_tracing _get_compiled_autograd_symints
"""


class Context(Object):
    types = ("torch.autograd.FunctionCtx",)
    is_inert = False

    def __init__(self, cls: Class, instance: Instance | None = None) -> None:
        """In the old style, the context is an `instance` of the class after all."""
        self.cls, self.instance = cls, instance
        self.attributes: dict[str, Any] = instance.attributes if instance else {}
        self.attributes.update(dict.fromkeys(NOTES.values()), materialize_grads=True, metadata={})
        #: The statement that set each of the `NOTES`.
        self.noted_at: dict[str, Span | None] = {}
        #: What `saved_tensors` gives, and the check that it makes first. None until the forward is over.
        self.tensors: tuple[Any, ...] | None = None
        self.saved = Saved()

    @property
    def why(self) -> str:
        return "this use of `ctx` is not understood"

    def noted(self, name: str) -> tuple[Any, ...]:
        return tuple(self.attributes[name] or ())

    def note(self, name: str, *values: Any) -> None:
        self.set_attribute(name, values)

    def attribute(self, name: str) -> Any:
        if name in self.attributes:
            return self.attributes[name]
        if name in ("saved_tensors", "saved_variables"):
            require(
                self.tensors is not None or not self.noted("to_save"), "the forward reads `saved_tensors`"
            )
            if self.tensors and not run.transparent and self.instance is None:
                self.saved.check()
                for array in leaves(self.tensors):
                    check_usable(array)
            return self.tensors or ()
        if name in NOTES:
            return Builtin(name, partial(self.note, NOTES[name]))
        if name == "set_materialize_grads":
            return Builtin(name, lambda value: self.set_attribute("materialize_grads", truth(value)))
        if name == "maybe_clear_saved_tensors":
            return Builtin(name, lambda: self.saved.release())
        if name in NOT_MODELLED.split():
            return self.inherited(name) if self.instance else Opaque(f"`ctx.{name}` is not modelled")
        known = {"requires_grad": True, "_forward_cls": self.cls, "__dict__": self.attributes}
        return known[name] if name in known else self.inherited(name)

    def inherited(self, name: str) -> Any:
        if self.instance is not None and (found := find_attribute(self.instance, name)) is not MISSING:
            is_method = isinstance(found, Partial) and found.arguments == (self.instance,)
            return Partial(found.function, (self,)) if is_method else found
        bare = Class(self.cls.node, [], {})
        bare.lineage = [bare]
        try:
            return get_attribute(self.instance or Instance(bare), name)
        except Unsupported:
            return MISSING  # Other code may set it.
        except Raised as error:
            missing = Raised(error.kind, f"`ctx`, a {self.cls.name}Backward, has no attribute `{name}`")
            missing.owner = error.owner
            raise missing from None

    def set_attribute(self, name: str, value: Any) -> None:
        if name in READ_ONLY:
            raise Raised("AttributeError", f"`ctx.{name}` is not writable")
        self.attributes[name], self.noted_at[name] = value, run.span
