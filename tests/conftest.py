import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import FIXTURES, CheckedClient, cache_with_networks  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--update-snapshots", action="store_true", help="rewrite the tools' schema snapshots")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def routines_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("routines")


@pytest.fixture(scope="session")
def server(tmp_path_factory, routines_dir):
    """One real server with every toolset, allowed the fixtures and every test's own folder."""
    allowed = os.pathsep.join(map(str, (tmp_path_factory.getbasetemp(), FIXTURES)))
    cache = cache_with_networks(tmp_path_factory.mktemp("cache"))
    settings = {"cache_dir": cache, "routines_dir": routines_dir, "workers": 2}
    with CheckedClient(allowed_dirs=allowed, toolsets="all", **settings) as client:
        yield client


@pytest.fixture
def engines_dir(tmp_path):
    (tmp_path / "engines").mkdir()
    return tmp_path / "engines"


@pytest.fixture
def start_server(tmp_path, engines_dir):
    """Starts servers that share the test's folder, cache, corrections and engine profiles."""
    usual = {
        "allowed_dirs": f"{tmp_path}{os.pathsep}{FIXTURES}",
        "cache_dir": cache_with_networks(tmp_path / "cache"),
        "corrections_dir": tmp_path / "corrections",
        "engines_dir": engines_dir,
        "workers": 2,
    }
    with ExitStack() as running:
        yield lambda *arguments, **settings: running.enter_context(CheckedClient(*arguments, **usual | settings))


@pytest.fixture
def read(server, tmp_path):
    """Saves a picture or a PDF, and reads its first page."""

    def read(document, name="page.png", save=None, **arguments):
        document.save(tmp_path / name, **(save or {}))
        return server.call("ocr_image", path=tmp_path / name, detail="words", **arguments)

    return read
