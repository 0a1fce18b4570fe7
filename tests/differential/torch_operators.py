"""Writes small PyTorch operators, right and faulty, each with a function `drive(a, b, c)` that runs it.

Every matrix is 3 by 3, so that most expressions fit together. `drive` returns what there is to compare.
"""

from textwrap import indent

#: A value of `x` and `w`, with its gradients for both.
RULES = [
    ("x * w", "g * w", "g * x"),
    ("x.sin() + w", "g * x.cos()", "g"),
    ("x @ w", "g @ w.t()", "x.t() @ g"),
    ("x.t() * 2 - w", "2 * g.t()", "-g"),
    ("(x + w).exp()", "g * y", "g * y"),
    ("x.relu() * w", "g * w * (x > 0)", "g * x.clamp(min=0)"),
    ("x * w.sum(0)", "g * w.sum(0)", "(g * x).sum(0).expand(3, 3)"),
    ("torch.where(x > w, x, w)", "g * (x > w)", "g.masked_fill(x > w, 0)"),
    ("x.cumsum(0) + w", "torch.ones(3, 3).triu().to(g.dtype) @ g", "g.clone()"),
    ("x.view(3, 3)", "g", "None"),
    ("x", "g", "None"),
]
#: In these, each capital stands for an expression: `F` of floats, `M` of booleans and `I` of integers.
GRAMMAR = {
    "F": """
        (F + F); (F * F); (F - F); (-F); (F * 2); (1 - F); (F / 4); (F ** 2); F.sin(); F.tanh(); F.abs()
        F.t(); F.t(); F.clone(); F.contiguous(); F.detach(); F.data; F.float(); F.double()
        F[:1].expand(3, 3); F[:, 1:2].expand_as(F); F.view(-1).view(3, 3); F.reshape(9).view(3, 3)
        F.t().reshape(3, 3); F[None].squeeze(0); (F + F[0]); (F * F.sum()); (F @ F); F.mm(F); (F * M); (F + I)
        (I * 0.5); (I / 2); M.float(); I.to(F.dtype); torch.where(M, F, F)
        F.masked_fill(M, 2.0); torch.zeros_like(F); torch.ones_like(F); F.new_ones(3, 3)
        torch.maximum(F, F); F.clamp(-1, 1); F.cumsum(1); F.softmax(0); F.tril(); F.clone().mul_(F)
        F.clone().add_(M); F.type_as(F); torch.add(F, I); torch.full_like(F, 3)
    """,
    "M": "(F > 0); (F <= F); (F == 0); (~M); (M & M); (M + M); (M * M); (I > 0); M.t(); I.bool()",
    "I": """
        M.long(); M.byte(); M.to(torch.int8); M.int(); (I - 1); (2 * I - 1); (I * 100); (I + I); (~I); (-I)
        (I + M); (M * 3); I.t(); (I // 2); (I % 3); (I ** 2); (I & 3); I.cumsum(0); I.clone().sub_(2)
    """,
}
#: What PyTorch refuses.
MISUSES = {"F": "(F - M); (F @ M); (F @ I); F.masked_fill(I, 2.0)", "M": "(1 - M); (-M)", "I": "(I ** -1)"}
#: `T` is a variable.
WRITES = """
    T.mul_(2); T.add_(F); T += F; T *= M; T[0] = 1; T[:, 1] += F[0]; T[M] = 0; T.t()[0].zero_(); T.copy_(F)
    T.data.mul_(2); T.detach().add_(1); T.view(-1)[::2] = 0; T.reshape(-1)[1] = 5; T.clamp_(min=0); T.t_()
    T[1:] += T[:-1]; T[0].unsqueeze_(0).add_(1); torch.mul(T.detach(), 2, out=T.detach()); T.tanh_()
    T.masked_fill_(M, 3); T.fill_(2); T[0] = F; T.chunk(3)[1].neg_(); T = F; T = F; T = T.clone()
"""
#: With kinks or poles at the zeros and ties of the inputs.
SINGULAR = """
    z.abs(); torch.atan2(z, v); z.norm(dim=0) * v; z.abs() ** 2.5; z.amax(0) * v; z.max() * v; z.relu()
    torch.maximum(z, v); z.clamp(-1, 0); z.abs() ** v.abs(); z.max(0).values * v; z ** 0; (z - v).norm() * v
    z * v; z + v; z.sin() * v; z.exp(); z @ v; z / (v * v + 1); z.clone().mul_(v); z.exp().add_(1); z.t()
    torch.hypot(z, v); z.abs().sqrt(); z.sign(); z.std(0) * v; z.prod(0) * v; z.clamp(min=v); z.norm(1) * v
"""
#: Ways to differentiate `u`, a function of `z` and `v`, inside a backward.
INNER = [
    "gx, gw = torch.autograd.grad(u, (z, v), g, allow_unused=True)",
    "gx, gw = torch.autograd.grad(u, (z, v), g, materialize_grads=True)",
    "gx, gw = torch.autograd.grad([u], [z, v], [g])",
    "gx, gw = torch.autograd.grad(u, z)[0], None",
    "gx, gw = torch.autograd.grad(u, z, g[0])[0], None",
    "gx, gw = torch.autograd.grad(u, z, g)[0], torch.autograd.grad(u, z, g)[0]",
    "gx, gw = torch.autograd.grad(u, z, g, retain_graph=True)[0], torch.autograd.grad(u, z, g)[0]",
    "u.backward(g)\ngx, gw = z.grad, v.grad",
    "torch.autograd.backward(u, g, inputs=[z])\ngx, gw = z.grad, v.grad",
    "u.backward(g, retain_graph=True)\nz.grad = None\nu.backward(g)\ngx, gw = z.grad, v.grad",
    "u.backward(g, retain_graph=True)\nz.grad.zero_()\nu.backward(g)\ngx, gw = z.grad, v.grad",
    "u.retain_grad()\nu.backward(g)\ngx, gw = z.grad, u.grad",
]
LEAVES = ["{}.detach().requires_grad_()"] * 12 + ["{}.detach()", "torch.autograd.Variable({}.data, True)"]
RECORDING = [
    *["with torch.enable_grad():\n    {}"] * 6,
    "with torch.set_grad_enabled(True):\n    {}",
    "torch.set_grad_enabled(True)\n{}",
    "with torch.inference_mode(False):\n    {}",
    "{}",
]
EXTRAS = """
    ctx.set_materialize_grads(False); ctx.mark_dirty(x); ctx.mark_non_differentiable(y); ctx.metadata = 1
    ctx.mark_non_differentiable(w); ctx.save_for_backward(x, 2.0, y); ctx.to_save = (w, x, y); ctx.helper
    seen.append(ctx.needs_input_grad); seen.append(torch.is_grad_enabled()); seen.append(x.t().requires_grad)
    seen.append(hasattr(ctx, "other")); ctx.save_for_backward(x.t(), w.clone(), y)
"""
LAYOUTS = ["{} * 1"] * 6 + ["{}", "{}.t()", "{}.t() * 1", "{}[:1].expand(3, 3)", "({} * 1).t()", "{}.float()"]


def options(text):
    return [one.strip() for line in text.strip().splitlines() for one in line.split("; ")]


def block(header, statements):
    return f"{header}\n{indent(chr(10).join(statements), '    ')}"


class Writer:
    def __init__(self, random):
        self.random = random
        self.names = ["x", "w"]

    def pick(self, choices):
        return self.random.choice(options(choices) if isinstance(choices, str) else choices)

    def sometimes(self, percent):
        return self.random.randrange(100) >= 100 - percent

    def filled(self, template, depth):
        letters = []
        for at, letter in enumerate(template):
            is_alone = not template[at + 1 : at + 2].isalpha()
            letters.append(self.expression(letter, depth) if letter in GRAMMAR and is_alone else letter)
        return "".join(letters)

    def expression(self, kind, depth):
        if depth > 0 and self.sometimes(70):
            return self.filled(self.pick((MISUSES if self.sometimes(2) else GRAMMAR)[kind]), depth - 1)
        name = self.pick(self.names)
        return {"F": name, "M": f"({name} > 0)", "I": f"({name} > 0).byte()"}[kind]

    def write(self, targets):
        return self.filled(self.pick(WRITES).replace("T", self.pick(targets)), 1)

    def forward(self, value):
        statements = [f"y = {self.expression('F', 2) if self.sometimes(15) else value}"]
        self.names.append("y")
        if self.sometimes(20):
            statements.append(self.write(["y", "y", "y", "x"]))
        return statements

    def recomputed(self):
        value = self.pick(SINGULAR)
        if self.sometimes(20):
            return [
                self.pick(
                    [
                        f"gx, gw = torch.func.vjp(lambda z, v: {value}, x, w)[1](g)",
                        f"gx, gw = torch.autograd.functional.vjp(lambda z, v: {value}, (x, w), g)[1]",
                    ]
                )
            ]
        leaves = f"z, v = {self.pick(LEAVES).format('x')}, {self.pick(LEAVES).format('w')}"
        return [leaves, self.pick(RECORDING).format(f"u = {value}"), self.pick(INNER)]

    def backward(self, gradients, load):
        self.names.append("g")
        statements = [load]
        if self.sometimes(15):
            statements.append(self.write(["g", "x", "y"]))
        if self.sometimes(25):
            return [*statements, *self.recomputed()]
        first, second = (self.expression("F", 2) if self.sometimes(30) else one for one in gradients)
        statements.append(f"gx, gw = {first}, {second}")
        if self.sometimes(20):
            statements.append(self.write(["gx"]))
        if self.sometimes(40):
            statements.append(f"seen.append({self.expression(self.pick('F; F; M; I'), 2)})")
        if self.sometimes(15):
            statements.append("seen.append([x.requires_grad, w.requires_grad, y.requires_grad])")
        return statements

    def returned(self, usual):
        odd = "gx; gx, gw, None; gx, gw, gw; gx, 0; None, gw; gx[0], gw; gx.expand(2, 3, 3), gw; [gx, gw]"
        return f"return {self.pick(odd) if self.sometimes(6) else usual}"

    def second_output(self):
        """What is returned beside `y`, if anything, and what the backward does with its gradient."""
        if not self.sometimes(30):
            return "", "", []
        return ", " + self.pick("y; x; y * 2; y.t(); y > 0; w + 1; y.contiguous()"), ", h", ["seen.append(h)"]

    def function(self):
        value, *gradients = self.pick(RULES)
        forward = self.forward(value)
        kept, load = self.pick(
            [("ctx.save_for_backward(x, w, y)", "x, w, y = ctx.saved_tensors")] * 3
            + [("ctx.kept = x, w, y", "x, w, y = ctx.kept")]
        )
        setup = [kept, *([self.pick(EXTRAS)] if self.sometimes(30) else [])]
        if self.sometimes(8):
            forward, setup = [*forward, "y = x.copy_(y.clone())"], [*setup, "ctx.mark_dirty(x)"]
        other, upstream, notes = self.second_output()
        backward = [*notes, *self.backward(gradients, load), self.returned("gx, gw")]
        if self.sometimes(20):
            unpack = f"(x, w), {'(y, _)' if other else 'y'} = inputs, output"
            rules = [
                block("def forward(x, w):", [*forward, f"return y{other}"]),
                block("def setup_context(ctx, inputs, output):", [unpack, *setup]),
            ]
        else:
            rules = [block("def forward(ctx, x, w):", [*forward, *setup, f"return y{other}"])]
        rules.append(block(f"def backward(ctx, g{upstream}):", backward))
        for at, name in ((0, "custom_fwd"), (-1, "custom_bwd")) if self.sometimes(6) else ():
            if self.sometimes(75):
                rules[at] = f"@torch.amp.{name}(device_type='cpu')\n{rules[at]}"
        members = [f"@staticmethod\n{rule}" for rule in rules]
        return block("class Op(torch.autograd.Function):", members), "Op.apply(x, w)", bool(other)

    def custom_op(self):
        value, *gradients = self.pick(RULES)
        tensor = "torch.Tensor"
        parameters, unpack, call, usual = self.pick(
            [
                (f"x: {tensor}, w: {tensor}", "x, w = inputs", "x, w", "gx, gw"),
                (f"xs: list[{tensor}]", "(x, w), = inputs", "[x, w]", "[gx, gw]"),
                (f"xs: list[{tensor}], k: float", "(x, w), k = inputs", "[x, w], 2.0", "[gx, gw], None"),
                (f"x: {tensor}, w: {tensor}, *, k: float = 2.0", "x, w = inputs", "x, w=w", "gx, gw"),
                (f"x: {tensor}, w: {tensor}, k: int = 1", "x, w, k = inputs", "x, w", "gx, gw, None"),
                (f"x: {tensor}, w: {tensor}, k: int = 1", "x, w, k = inputs", "x, w, k=2", "gx, gw, None"),
            ]
        )
        forward = ["x, w = xs"] * parameters.startswith("xs") + self.forward(value)
        other, upstream, notes = self.second_output()
        result, returned = (f"tuple[{tensor}, {tensor}]" if other else tensor), f"y{other}"
        if other and self.sometimes(40):
            result, returned, upstream, notes = f"list[{tensor}]", f"[{returned}]", "", ["g, h = g", *notes]
        mutated = "('w',)" if self.sometimes(3) else "()"
        keywords = "keyword_only_inputs, " * (("*" in parameters) != self.sometimes(4))
        setup = [unpack, f"ctx.save_for_backward(x, w, output{'[0]' * bool(other)})"]
        backward = [*notes, "seen.append(ctx.needs_input_grad)"]
        backward += [*self.backward(gradients, "x, w, y = ctx.saved_tensors"), self.returned(usual)]
        parts = [
            f"@torch.library.custom_op('generated::op', mutates_args={mutated})",
            block(f"def op({parameters}) -> {result}:", [*forward, f"return {returned}"]),
            block(f"def setup(ctx, inputs, {keywords}output):", setup),
            block(f"def backward(ctx, g{upstream}):", backward),
            "op.register_autograd(backward, setup_context=setup)",
        ]
        return "\n".join(parts), f"op({call})", bool(other)

    def driver(self, call, has_other):
        self.names = ["c"]
        statements = [
            f"a.requires_grad_(), b.requires_grad_({not self.sometimes(25)})",
            f"x, w = {self.pick(LAYOUTS).format('a')}, {self.pick(LAYOUTS).format('b')}",
            f"y{', z' * has_other} = {call}",
        ]
        if self.sometimes(7):
            statements.append(self.write(["x", "y"]))
        upstream = self.pick("c; c; c.t(); c[:1].expand(3, 3)")
        outputs, seeds = (
            ("[y, z]", f"[{upstream}, c * 2]") if has_other and self.sometimes(50) else ("y", upstream)
        )
        if self.sometimes(8):
            outputs, seeds = "x * y.detach()", upstream
        inputs = "[a, b] if b.requires_grad else [a]"
        gradients = f"torch.autograd.grad({outputs}, {inputs}, {seeds}, allow_unused=True"
        if self.sometimes(12):
            statements.append(f"{gradients}, retain_graph={self.sometimes(70)})")
        elif self.sometimes(15):
            statements.append(f"first = {gradients}, create_graph=True)[0]")
            gradients = f"torch.autograd.grad(first, {inputs}, c, allow_unused=True"
        return block(
            "def drive(a, b, c):", [*statements, f"return x, y, y.requires_grad, {gradients}), seen"]
        )


def operator(random):
    writer = Writer(random)
    declaration, call, has_other = writer.custom_op() if writer.sometimes(20) else writer.function()
    return f"import torch\nseen = []\n{declaration}\n{writer.driver(call, has_other)}\n"
