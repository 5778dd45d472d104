import os

import pytest

from benchmarks.model_server import KEY, ModelServer
from tests.support import FIXTURES, CheckedClient, cache_with_networks


@pytest.fixture(scope="package")
def proxy():
    with ModelServer() as elsewhere:
        yield elsewhere


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vision")
    (folder / "engines").mkdir()
    return folder


@pytest.fixture(scope="package")
def client(tmp_path_factory, home, proxy):
    """One server, in an environment full of what must not reach a model's server."""
    ambient = {
        "MODEL_KEY": KEY,
        "OPENAI_API_KEY": "ambient-key",
        "OPENAI_ORG_ID": "ambient-organisation",
        "OPENAI_CUSTOM_HEADERS": "X-Gateway: ambient-header",
        "OPENAI_BASE_URL": proxy.url,
        "HTTP_PROXY": proxy.url.removesuffix("/v1"),
        "NO_PROXY": "",
    }
    ambient["OCR_MCP_CORRECTIONS_DIR"] = home / "corrections"
    allowed = os.pathsep.join(map(str, (tmp_path_factory.getbasetemp(), FIXTURES)))
    settings = {
        "cache_dir": cache_with_networks(home / "cache"),
        "engines_dir": home / "engines",
        "workers": 2,
        "log_level": "DEBUG",
    }
    with (
        (home / "log").open("w") as log,
        CheckedClient(popen={"stderr": log}, allowed_dirs=allowed, toolsets="all", **settings, **ambient) as client,
    ):
        yield client


@pytest.fixture
def model(home):
    """The engine `model`. Its address is the test's own, so no answer is in the cache."""
    with ModelServer(home / "engines", path=f"/{os.urandom(4).hex()}/v1") as server:
        server.write_profile()
        yield server
    for profile in (home / "engines").iterdir():
        profile.unlink()
