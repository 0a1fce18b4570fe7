"""The test that a finding offers fails on gloo, and passes once the operator is mended."""

import pytest

from analyzers.results import GRADIENT_RULES
from tests.distributed.gloo import run_script
from tests.distributed.operators import RIGHT, WRONG, module
from tests.support import check_source

pytestmark = pytest.mark.frameworks

#: The faulty operator, and the right one with the same forward.
PAIRS = {
    "sign": "reduce both ways",
    "right on two ranks only": "gather for a mean",
    "global rank in a group": "gather and sum",
    "strided upstream": "reduce both ways",
    "shared buffer": "reduce both ways",
}
#: The ranks start by forking, which is quicker than spawning.
DRIVER = """
import importlib, pathlib, tempfile
torch.multiprocessing.spawn = fork
passed = {}
for path in sorted(pathlib.Path().glob("test_*.py")):
    names = vars(importlib.import_module(path.stem))
    (test,) = [value for name, value in names.items() if name.startswith("test_")]
    try:
        test(tempfile.mkdtemp(dir=os.getcwd()))
        passed[path.stem] = True
    except torch.multiprocessing.ProcessRaisedException as error:
        passed[path.stem] = str(error)
print(json.dumps(passed))
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("generated")
    for at, (wrong, right) in enumerate(PAIRS.items()):
        (finding,) = check_source(module(*WRONG[wrong][:3]), select=list(GRADIENT_RULES)).findings
        for name, parts in {f"wrong{at}": WRONG[wrong], f"right{at}": RIGHT[right]}.items():
            (folder / f"{name}.py").write_text(module(*parts[:3]))
            (folder / f"test_{name}.py").write_text(
                finding.evidence["test"].replace("from ops", f"from {name}")
            )
    return run_script(DRIVER, folder)


@pytest.mark.parametrize("at", range(len(PAIRS)), ids=list(PAIRS))
def test_it_tells_the_fault_from_its_mend(at, outcomes):
    assert outcomes[f"test_right{at}"] is True
    assert outcomes[f"test_wrong{at}"] is not True
    assert "are not close" in outcomes[f"test_wrong{at}"] or "IndexError" in outcomes[f"test_wrong{at}"]
