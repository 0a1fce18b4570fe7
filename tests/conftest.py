import pytest

from analyzers.interpreter import failures
from analyzers.interpreter.state import Entered, Evaluation

failures.strict = True


@pytest.fixture(autouse=True)
def own_evaluation():
    """For the tests that call the interpreter directly."""
    with Entered(Evaluation(), counts=False):
        yield
