"""What pytest loads in every run. Without `--gradvet` it does nothing."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gradvet", action="store_true", help="collect each hand-written gradient as a test")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("gradvet"):
        from gradvet.collection import Collection

        config.addinivalue_line("markers", "gradvet: an operator that gradvet checks")
        config.pluginmanager.register(Collection(config))
