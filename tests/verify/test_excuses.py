"""Each excuse spares one operator, and not another like it."""

import pytest

from analyzers.verify.excuses import EXCUSES
from tests.torch_dialect.sources import function, result_of


@pytest.mark.parametrize("excuse", EXCUSES, ids=lambda excuse: excuse.name)
def test_an_excuse_has_two_sides(excuse):
    spared, accused = result_of(function(*excuse.spared)), result_of(function(*excuse.accused))
    assert (spared.verdict, bool(spared.assumes)) == ("verified", True)
    assert accused.verdict == "wrong" or "disagrees" in accused.reason
