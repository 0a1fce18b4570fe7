"""Random repositories, each with one change that plants a fault in something that `Target` reaches."""

import random

OPERATOR = """
class {name}(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, g):
        (x,) = ctx.saved_tensors
        return g * {slope}
"""
FOLDERS = ["pkg", "pkg/a", "pkg/a/deep", "pkg/b", "pkg/testing"]
OPERATOR_FILES = ["pkg/ops.py", "pkg/a/ops.py", "pkg/testing/ops.py", "pkg/test_time.py", "pkg/ab_test.py"]
FAULTS = [
    "sign",
    "sign",
    "constant",
    "rename",
    "delete",
    "delete file",
    "move file",
    "expose",
    "import",
    "table",
]


def dotted(path):
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def relative(importer, module):
    own, parts = importer.split("/")[:-1], module.split(".")
    shared = 0
    while shared < min(len(own), len(parts)) and own[shared] == parts[shared]:
        shared += 1
    return "." * (len(own) - shared + 1) + ".".join(parts[shared:])


class Repository:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.base = {f"{folder}/__init__.py": "" for folder in FOLDERS}
        self.count, self.renames = 0, {}
        self.fault = self.random.choice(FAULTS)
        self.build()
        root = self.random.choice(["", "", "src/"])
        if self.random.random() < 0.2:
            old, self.ops = self.ops, self.ops.replace(".py", "_renamed.py")
            self.head[self.ops], self.renames[self.ops] = self.head.pop(old), old
        self.base, self.head = (
            {root + path: text for path, text in one.items()} for one in (self.base, self.head)
        )
        self.ops, self.renames = (
            root + self.ops,
            {root + new: root + old for new, old in self.renames.items()},
        )

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def new_file(self, may_be_package=True):
        folder = self.random.choice(FOLDERS)
        if may_be_package and self.random.random() < 0.25:
            return f"{folder}/{self.fresh('part')}/__init__.py"
        return f"{folder}/{self.fresh('module')}.py"

    def add(self, path, text):
        self.base[path] = self.base.get(path, "") + text + "\n"

    def use(self, importer, path, name):
        """Imports the name in some style, perhaps through re-exports, and gives its spelling."""
        choice = self.random.choice
        if importer == path:
            return name
        while self.random.random() < 0.25:
            between = choice([self.new_file(), importer.rpartition("/")[0] + "/__init__.py"])
            if between in (importer, path):
                break
            alias = choice([name, self.fresh("again")])
            clause = f"{name} as {alias}" if alias != name else choice([name, "*"])
            self.add(
                between, f"from {choice([dotted(path), relative(between, dotted(path))])} import {clause}"
            )
            path, name = between, alias
        module, alias = dotted(path), self.fresh("alias")
        source = choice([module, relative(importer, module)])
        styles = [
            (f"from {source} import {name}", name),
            (f"from {source} import {name} as {alias}", alias),
            (f"from {source} import (\n    {name},\n)", name),
            (f"from {source} import *", name),
            (f"try:\n    from {source} import {name}\nexcept ImportError:\n    {name} = None", name),
            (f"import {module}", f"{module}.{name}"),
            (f"import {module} as {alias}", f"{alias}.{name}"),
            (f"import {module} as {alias}", f"getattr({alias}, '{name[:2]}' + '{name[2:]}')"),
        ]
        package, _, stem = module.rpartition(".")
        if package:
            source = choice([package, relative(importer, package)])
            styles += [
                (f"from {source} import {stem}", f"{stem}.{name}"),
                (f"from {source} import \\\n    {stem} as {alias}", f"{alias}.{name}"),
            ]
        statement, spelling = choice(styles)
        self.add(importer, statement)
        return spelling

    def wrap(self, path, inner):
        """Defines a function that gives what `inner` gives."""
        name, other = self.fresh("step"), self.fresh("Holder")
        padding = "".join(f"    a{index} = 0\n" for index in range(self.random.choice([0, 0, 220])))
        forms = [
            f"def {name}(x):\n    return {inner}(x)",
            f"{name} = lambda x: {inner}(x)",
            f"{name} = {inner}",
            f"{other} = {{}}\n{other}['k'] = {inner}\ndef {name}(x):\n    return {other}['k'](x)",
            f"class {other}:\n{padding}    @staticmethod\n    def get(x):\n        return {inner}(x)\n"
            f"def {name}(x):\n    return {other}.get(x)",
        ]
        self.add(path, self.random.choice(forms))
        return name

    def build(self):
        choice = self.random.choice
        home, spare = self.new_file("file" not in self.fault), self.new_file(False)
        right, wrong = "def slope(x):\n    return TWO * x\n", "def slope(x):\n    return -TWO * x\n"
        self.add(spare, "TWO = -2")
        constants = self.new_file(False)
        self.add(constants, "TWO = 2")
        source = f"from {dotted(constants)} import TWO"
        tabled = "FACTORS = {'k': -1}\nFACTORS['k'] = 1\n" + right.replace("* x", "* x * FACTORS['k']")
        self.add(home, source + "\n" + {"expose": wrong + right, "table": tabled}.get(self.fault, right))
        path, name = home, "slope"
        for _ in range(choice([0, 0, 1, 2, 3, 5, 9])):
            user = path if self.random.random() < 0.2 and path != home else self.new_file()
            path, name = user, self.wrap(user, self.use(user, path, name))
        ops = self.ops = choice(OPERATOR_FILES)
        self.add(ops, "import torch")
        self.add(ops, OPERATOR.format(name="Target", slope=f"{self.use(ops, path, name)}(x)"))
        self.add("pkg/b/bystander.py", "import torch\n" + OPERATOR.format(name="Bystander", slope="2 * x"))
        unrelated = self.new_file(False)
        self.add(unrelated, "def noise(x):\n    return 'before'")
        popular = choice([(home, "slope"), (unrelated, "noise")])
        for _ in range(choice([0, 1, 3, 3, 10, 160])):
            user = self.new_file(False)
            self.add(
                user,
                f"from {dotted(popular[0])} import {popular[1]}\ndef use(x):\n    return {popular[1]}(x)",
            )
        for _ in range(choice([0, 2, 45, 200])):
            self.add(home, f"def {self.fresh('other')}():\n    return 'before'")
        self.head = {path: text.replace("'before'", "'after'") for path, text in self.base.items()}
        if "file" in self.fault:
            text = self.head.pop(home)
            if self.fault == "move file":
                moved = home.replace("module", "moved")
                self.head[moved], self.renames[moved] = text, home
            return
        path, old, new = {
            "sign": (home, right, wrong),
            "constant": (constants, "TWO = 2", "TWO = -2"),
            "rename": (home, "def slope", "def gradient"),
            "delete": (home, right, ""),
            "expose": (home, right, ""),
            "import": (home, source, f"from {dotted(spare)} import TWO"),
            "table": (home, "FACTORS['k'] = 1\n", ""),
        }[self.fault]
        self.head[path] = self.head[path].replace(old, new)
