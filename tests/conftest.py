import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import FIXTURES, SHARED_CACHE, CheckedClient, cache_with_networks  # noqa: E402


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
def engines_link(tmp_path_factory):
    return tmp_path_factory.mktemp("link") / "engines"


@pytest.fixture(scope="session")
def shared_settings(tmp_path_factory, engines_link):
    """Those of a server that many tests use. It is allowed the fixtures and every test's own folder."""
    allowed = os.pathsep.join(map(str, (tmp_path_factory.getbasetemp(), FIXTURES)))
    return {"allowed_dirs": allowed, "cache_dir": SHARED_CACHE.name, "engines_dir": engines_link, "workers": 2}


@pytest.fixture(scope="session")
def server(shared_settings, routines_dir):
    """One real server with every toolset."""
    with CheckedClient(toolsets="all", routines_dir=routines_dir, **shared_settings) as client:
        yield client


@pytest.fixture(scope="session")
def server_without_tesseract(shared_settings, tmp_path_factory):
    with CheckedClient(tesseract=tmp_path_factory.getbasetemp() / "absent", **shared_settings) as client:
        yield client


@pytest.fixture
def engines_dir(tmp_path, engines_link):
    """The test's own profiles, which the shared servers have too while it runs."""
    (tmp_path / "engines").mkdir()
    engines_link.symlink_to(tmp_path / "engines")
    yield tmp_path / "engines"
    engines_link.unlink()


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
