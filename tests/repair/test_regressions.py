from analyzers.interpreter.project import Project
from analyzers.pipeline.session import operators_in
from analyzers.verify.regressions import add_regression
from analyzers.verify.verifier import verify
from tests.repair.support import torch_operator
from tests.support import snapshot_of

RIGHT = torch_operator(
    "x",
    "y = torch.softmax(x, -1)\nctx.save_for_backward(y)\nreturn y",
    "(y,) = ctx.saved_tensors\nreturn y * (grad - (grad * y).sum(-1, keepdim=True))",
)
MATRICES_ONLY = RIGHT.replace("(grad * y).sum(-1, keepdim=True)", "torch.mm(grad, y.t()).diag()[:, None]")


def changed_to(source):
    head, base = (
        verify(operators_in(Project(snapshot_of(text)), "ops.py", lambda *_: True)[0])
        for text in (source, RIGHT)
    )
    assert not head.faults
    add_regression(head, base)
    return head


def test_raising_on_a_shape_that_the_base_handled_is_a_fault():
    (fault,) = changed_to(MATRICES_ONLY).faults
    assert fault.rule == "backward-contract" and "right before this change" in fault.condition


CLIPPED = RIGHT.replace("return y * (", "grad = grad.clamp(-1, 1)\n        return y * (")


def test_an_exact_gradient_that_comes_to_look_like_a_surrogate_gets_a_doubt():
    (fault,) = changed_to(CLIPPED).faults
    assert fault.severity == "warning" and "clips" in fault.doubt


def test_a_declared_surrogate_is_left_alone():
    assert changed_to(CLIPPED.replace("class Op", "# gradvet: surrogate\nclass Op")).verdict == "surrogate"


def test_an_author_may_rule_those_shapes_out():
    assert not changed_to(
        MATRICES_ONLY.replace("        y = torch", "        assert x.ndim == 2\n        y = torch")
    ).faults
