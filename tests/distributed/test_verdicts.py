import pytest

from analyzers import api
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES
from tests.distributed import operators
from tests.distributed.operators import EXACT, HELPERS, IMPORTS, RIGHT, WRONG, W, function, module, source
from tests.support import check_source, review_sources, run_here, snapshot_of

SELECT = [*GRADIENT_RULES, "unconfirmed-gradient"]


def judged(sources):
    report = check_source(sources, select=SELECT)
    return next(one for one in report.operators if one.name == "Op"), report.findings


def reviewed(base, head):
    report = review_sources(base, head, select=SELECT)
    return next(one for one in report.operators if one.name == "Op"), report.findings


@pytest.mark.parametrize("name", RIGHT)
def test_each_convention_is_verified_and_named(name):
    operator, findings = judged(module(*RIGHT[name][:3]))
    assert (operator.verdict, findings, operator.assumes[0]) == ("verified", [], RIGHT[name][3])


@pytest.mark.parametrize("name", WRONG)
def test_a_rule_that_meets_no_convention_is_wrong(name):
    operator, (finding,) = judged(module(*WRONG[name][:3]))
    assert operator.verdict == "wrong"
    assert WRONG[name][3] in finding.message


def test_the_counterexample_has_a_row_for_each_rank():
    _, (finding,) = judged(module(*WRONG["right on two ranks only"][:3]))
    assert [row[0] for row in finding.evidence["table"]["rows"]] == ["0", "1", "2"]
    by_rank = finding.evidence["by_rank"]
    assert by_rank["written"] == pytest.approx([2 / 3 * one for one in by_rank["true"]], rel=1e-3)


@pytest.mark.parametrize(
    ("backward", "words"),
    [
        ("summed(g) if dist.get_rank() else g", "rank 1 calls `all_reduce`"),
        ("summed(g) if dist.get_rank() else own(gathered(g))", "rank 0 calls `all_gather`"),
        ("summed(g[: 1 + dist.get_rank()]).sum() * g", "expects 6 of float32"),
        ("summed(g.double() if dist.get_rank() else g)", "of float64"),
        ("g = g.clone()\ndist.broadcast(g, dist.get_rank())\nreturn g", "`broadcast` from rank 1"),
    ],
)
def test_ranks_that_disagree_would_hang(backward, words):
    _, (finding,) = judged(source("summed(x)", backward))
    assert (finding.rule, finding.severity) == ("collective-mismatch", "error")
    assert words in finding.message


def test_split_sizes_that_are_not_swapped_are_a_mismatch():
    back = operators.exchange("ctx.input_splits", "ctx.output_splits").format(x="g") + ", None, None"
    operator, (finding,) = judged(source(operators.THERE, back, operators.SPLITS))
    assert operator.verdict == "wrong"
    assert "on 3 ranks" in finding.message


def test_unequal_shards_bind_a_forward_that_takes_them():
    forward = (
        f"ctx.sizes = [None] * {W}\ndist.all_gather_object(ctx.sizes, len(x))\n"
        "parts = [x.new_empty((size, *x.shape[1:])) for size in ctx.sizes]\n"
        "dist.all_gather(parts, x.contiguous())\nreturn torch.cat(parts)"
    )
    assert judged(source(forward, "summed(g).split(ctx.sizes)[dist.get_rank()]"))[0].verdict == "verified"
    _, (finding,) = judged(source(forward, "own(summed(g))"))
    assert "when the ranks' shards differ in size" in finding.message


@pytest.mark.parametrize(("wait", "verdict"), [("work.wait()", "verified"), ("pass", "wrong")])
def test_an_asynchronous_result_must_be_waited_for(wait, verdict):
    backward = f"g = g.contiguous().clone()\nwork = dist.all_reduce(g, async_op=True)\n{wait}\nreturn g"
    assert judged(source("summed(x)", backward))[0].verdict == verdict


@pytest.mark.parametrize(("sign", "verdict"), [("", "verified"), ("-", "wrong")])
def test_a_gradient_that_is_left_for_a_hook_is_compared(sign, verdict):
    backward = (
        f"total = {sign}g.contiguous().clone()\n"
        "PENDING.append((total, dist.all_reduce(total, async_op=True)))\nreturn torch.zeros_like(g)"
    )
    assert judged(source("summed(x)", backward) + "PENDING = []\n")[0].verdict == verdict


STATE = """
import torch.distributed

_GROUP = None

def get_model_group():
    assert _GROUP is not None, "not initialized"
    return _GROUP

def get_model_world_size():
    return torch.distributed.get_world_size(get_model_group())
"""


@pytest.mark.parametrize(("factor", "verdict"), [("1", "verified"), ("2 * get_model_world_size()", "wrong")])
def test_a_projects_own_accessors_are_answered(factor, verdict):
    text = source("summed(x, get_model_group())", f"{factor} * summed(g, get_model_group())")
    operator, _ = judged({"state.py": STATE, "ops.py": "from state import *\n" + text})
    assert operator.verdict == verdict


@pytest.mark.parametrize(
    ("name", "group"),
    [("pg", "{}.tp_process_group()"), ("mesh", "{}.get_group()"), ("spec", "{0}.groups[{0}.mesh_axis]")],
)
@pytest.mark.parametrize("sign", ["", "-"])
def test_a_projects_own_holder_of_a_group_is_answered(name, group, sign):
    forward, backward = f"summed(x, {group.format(name)})", f"{sign}summed(g, {group.format('ctx.' + name)})"
    assert judged(source(forward, backward, f"x, {name}"))[0].verdict == ("wrong" if sign else "verified")


def test_a_holder_gives_no_number_or_flag_that_it_would_have_to_make_up():
    for forward in ("summed(x, spec.group) * spec.scale", "summed(x, spec.group) if spec.is_on else x"):
        operator, findings = judged(source(forward, "-summed(g, ctx.spec.group)", "x, spec"))
        assert (operator.verdict, findings) == ("unchecked", [])


def test_names_are_found_through_a_star_import_and_dir():
    own = "from torch.distributed import *\nimport torch.distributed as d\nHAS = 'all_reduce' in dir(d)\n"
    forward = "x = x.clone()\nif comm.HAS:\n    comm.all_reduce(x, comm.ReduceOp.SUM)\nreturn x"
    operator, _ = judged({"comm.py": own, "ops.py": "import comm\n" + source(forward, "summed(g)")})
    assert (operator.verdict, operator.assumes[0]) == ("verified", EXACT)


def test_each_rank_has_its_own_module_state():
    text = source(
        "STATE['rank'] = dist.get_rank()\nreturn gathered(x)", f"summed(g).chunk({W})[STATE['rank']]"
    )
    assert judged(text + "STATE = {}\n")[0].verdict == "verified"


@pytest.mark.parametrize(("group", "verdict"), [("col", "verified"), ("row", "unchecked")])
def test_two_groups_are_the_axes_of_a_grid(group, verdict):
    """Which ranks two groups share is a guess, so a disagreement is only a question."""
    forward = "summed(gathered(x, col_group), row_group)"
    backward = f"own(summed(summed(g, ctx.row_group), ctx.col_group), ctx.{group}_group)"
    assert judged(source(forward, backward, "x, row_group, col_group"))[0].verdict == verdict


LINEAR = """
class Op(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias, reduces):
        ctx.save_for_backward(x, weight)
        ctx.reduces = reduces
        return x @ weight.t() + bias

    @staticmethod
    def backward(ctx, g):
        x, weight = ctx.saved_tensors
        grad_x = g @ weight
        if ctx.reduces:
            grad_x = summed(grad_x)
        g, x = g.reshape(g.shape[0] * g.shape[1], g.shape[2]), x.flatten(0, 1)
        return grad_x, g.t() @ x, g.sum(0), None
"""


def test_a_linear_layer_gets_a_batch_a_matrix_and_a_bias():
    wrapper = "def linear(x, weight, bias, reduces):\n    return Op.apply(x, weight, bias, reduces)\n"
    operator, findings = judged(IMPORTS + HELPERS + LINEAR + wrapper)
    assert (operator.verdict, findings) == ("verified", [])
    assert "when `reduces` is True, `x` is replicated, and the ranks' losses add up" in operator.assumes
    assert not any("none is simulated" in one for one in operator.assumes)
    assert judged(IMPORTS + HELPERS + LINEAR.replace("g.sum(0)", "g.mean(0)"))[0].verdict == "wrong"


@pytest.mark.parametrize(("total", "rules"), [("total", ["nonfinite-gradient"]), ("total.clamp(min=1)", [])])
def test_a_count_that_may_be_zero_on_one_rank_may_be_on_all(total, rules):
    forward = (
        "if count == 0:\n    x = torch.nan_to_num(x)\ntotal = summed(count.detach())\n"
        f"ctx.share = count / {total}\nreturn summed(x * ctx.share)"
    )
    assert [one.rule for one in judged(source(forward, "g * ctx.share", "x, count"))[1]] == rules


CONTRASTIVE = "\ndef loss(x: torch.Tensor):\n    return (x @ Op.apply(x).t()).logsumexp(1).sum()\n"
TRAINING = "import torch\nmodel = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))\n"


def test_a_caller_that_gives_each_rank_its_own_loss_settles_the_convention():
    _, (finding,) = judged(source("gathered(x)", "own(g)") + CONTRASTIVE)
    assert (finding.grounds, "as `loss` calls it" in finding.message) == ("witnessed", True)
    assert judged(source("gathered(x)", "own(summed(g))") + CONTRASTIVE)[1] == []
    assert judged(source("gathered(x)", "own(g)") + CONTRASTIVE.replace("x @", "Op.apply(x) @"))[1] == []


def test_data_parallel_training_settles_the_convention_of_the_default_group():
    def findings(text):
        return judged({"ops.py": text, "train.py": TRAINING})[1]

    (finding,) = findings(source("gathered(x)", "own(g)"))
    assert (finding.severity, "train.py:2" in finding.message) == ("warning", True)
    assert findings(source("gathered(x)", f"own(g) * {W}")) == []
    assert findings(source("gathered(x)", "own(summed(g))")) == []
    assert findings(source("gathered(x, group)", "own(g, ctx.group)", "x, group")) == []
    apart = TRAINING.replace("2))", "2), process_group=replicas)")
    assert judged({"ops.py": source("gathered(x)", "own(g)"), "train.py": apart})[1] == []


def test_a_caller_may_make_up_for_the_mean():
    scaled = f"\ndef step(x):\n    loss = Op.apply(x).exp().sum()\n    return loss * {W}\n"
    assert judged({"ops.py": source("gathered(x)", "own(g)") + scaled, "train.py": TRAINING})[1] == []


def test_operators_that_are_only_right_together_are_not_accused():
    halved = source("gathered(x)", "own(summed(g)) / 7")
    caller = "\ndef both(x: torch.Tensor):\n    return Other.apply(Op.apply(x))\n"
    assert judged(halved)[0].verdict == "wrong"
    assert judged(halved + function("x.clone()", "g * 7", name="Other") + caller)[0].verdict != "wrong"


def test_leaving_the_convention_of_the_base_is_a_regression():
    operator, (finding,) = reviewed(source("x.clone()", "summed(g)"), source("x.clone()", "g"))
    assert (operator.verdict, finding.grounds, finding.status) == ("wrong", "regression", "new")


def test_summing_before_the_slice_is_a_mend_and_no_regression():
    operator, findings = reviewed(
        *(source("gathered(x)", one) + CONTRASTIVE for one in ("own(g)", "own(summed(g))"))
    )
    assert (operator.verdict, findings) == ("verified", [])


def test_an_old_fault_is_not_the_authors():
    _, (finding,) = reviewed(source("summed(x)", "-summed(g)"), source("summed(x * 1)", "-summed(g)"))
    assert finding.status == "existing"
    _, (finding,) = reviewed(source("summed(x)", "-summed(g)"), source("summed(x)", "7 * summed(g)"))
    assert finding.status == "new"


def test_a_changed_line_that_no_rank_ran_is_not_verified():
    backward = f"if {W} > 64:\n    return {{}}summed(g)\nreturn summed(g)"
    operator, _ = reviewed(*(source("summed(x)", backward.format(sign)) for sign in ("", "-")))
    assert operator.verdict == "unchecked"
    assert "none ran the changed code" in operator.reason


@pytest.mark.parametrize(("sign", "verdict"), [("", "verified"), ("-", "wrong")])
def test_it_can_be_explained(sign, verdict):
    snapshot = snapshot_of(source("summed(x)", f"{sign}summed(g)"))
    explanation = api.explain(snapshot, "ops.py", "Op", Options(), curves=True, train=True, runner=run_here)
    assert [one.verdict for one in explanation.report.operators] == [verdict]


def test_a_broadcast_may_only_keep_replicas_in_step():
    forward = "x = x.clone()\ndist.broadcast(x, 0)\nreturn x"
    operator, (finding,) = judged(source(forward, "g"))
    assert (operator.verdict, finding.rule) == ("unchecked", "unconfirmed-gradient")
    assert "every tensor is replicated" in finding.message


@pytest.mark.parametrize(("sign", "verdict"), [("", "verified"), ("-", "wrong")])
def test_a_backend_that_start_up_would_set_is_pytorchs(sign, verdict):
    layer = "import enum\nclass Kind(enum.Enum):\n    SUM = 0\n"
    layer += "BACKEND = None\ndef total(x):\n    x = x.contiguous().clone()\n"
    layer += "    if dist.get_world_size() > 1:\n        BACKEND.all_reduce(x, Kind.SUM)\n    return x\n"
    assert judged(source("total(x)", f"{sign}total(g)") + layer)[0].verdict == verdict


SWAP = """
def swap(x, scatter, gather):
    parts = [one.contiguous() for one in x.split(x.shape[scatter] // dist.get_world_size(), scatter)]
    found = [torch.empty_like(one) for one in parts]
    dist.all_to_all(found, parts)
    return torch.cat(found[::-1] if gather == {} else found, gather)
"""


@pytest.mark.parametrize(("faulty", "verdict"), [(2, "wrong"), (1, "verified")])
def test_a_pair_of_axes_comes_from_a_callers_defaults(faulty, verdict):
    text = source(
        "swap(x, scatter_dim, gather_dim)",
        "swap(g, ctx.gather_dim, ctx.scatter_dim)",
        "x, scatter_dim, gather_dim",
    )
    caller = "def heads(x, scatter_dim=2, gather_dim=0):\n    return Op.apply(x, scatter_dim, gather_dim)\n"
    assert judged(text + SWAP.format(faulty) + caller)[0].verdict == verdict


@pytest.mark.parametrize(
    ("kept", "verdict"), [("(ctx.target != ctx.ignore_index)", "verified"), ("1", "wrong")]
)
def test_a_label_to_ignore_is_among_the_targets(kept, verdict):
    forward = "summed(x.sum(-1)) * (target != ignore_index)"
    backward = f"(g * {kept})[..., None].expand(ctx.shape)"
    text = source(f"ctx.shape = x.shape\nreturn {forward}", backward, "x, target, ignore_index")
    assert judged(text)[0].verdict == verdict


@pytest.mark.parametrize(
    ("head", "group"),
    [
        ("from elsewhere import state", "state.get_model_group()"),
        ("from elsewhere.state import get_model_group", "get_model_group()"),
        ("MANAGER = None", "MANAGER.tp_group"),
    ],
)
@pytest.mark.parametrize("sign", ["", "-"])
def test_an_accessor_with_no_source_is_answered(head, group, sign):
    text = f"{head}\n" + source(f"summed(x, {group})", f"{sign}summed(g, {group})")
    assert judged(text)[0].verdict == ("wrong" if sign else "verified")


PASS_ON = """
def pass_on(x, source, target):
    found = torch.empty_like(x.contiguous())
    for work in [dist.isend(x.contiguous(), target), dist.irecv(found, source)]:
        work.wait()
    return found
"""


def test_a_ring_must_turn_the_other_way():
    def findings(backward):
        return judged(source("pass_on(x, from_rank, to_rank)", backward, "x, from_rank, to_rank") + PASS_ON)[
            1
        ]

    assert findings("pass_on(g, ctx.to_rank, ctx.from_rank)") == []
    (finding,) = findings("pass_on(g, ctx.from_rank, ctx.to_rank)")
    assert (finding.severity, "on 3 ranks" in finding.message) == ("error", True)


def test_groups_that_only_the_rule_asks_for_widen_the_grid():
    backward = "summed(summed(g, state.get_row_group()), state.get_col_group())"
    operator, _ = judged("from elsewhere import state\n" + source("x.clone()", backward))
    assert (operator.verdict, operator.assumes[0]) == ("verified", operators.REPLICATED)


def test_a_function_that_only_logs_is_no_accessor():
    logs = "".join(f"log_on_rank('step {step}')\n" for step in range(5))
    text = source(logs + "return summed(x)", "summed(g)") + "def log_on_rank(text):\n    print(text)\n"
    assert judged(text)[0].assumes == [EXACT]


@pytest.mark.parametrize(("shape", "verdict"), [("x.shape[1:]", "verified"), ("(7,)", "unchecked")])
def test_buffers_that_do_not_fit_on_one_rank_only_rule_inputs_out(shape, verdict):
    forward = f"out = x.new_empty({shape})\ndist.reduce_scatter(out, list(x.chunk({W})))\nreturn out"
    operator, findings = judged(source(forward, "gathered(g[None])"))
    assert (operator.verdict, findings) == (verdict, [])
