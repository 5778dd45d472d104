import sys

import pytest

from tests.support import output_of

SCRIPT = """
import psutil
from ocr_eval_mcp.runtime.heap import Heap

blocks = [b"x" * 50_000 for _ in range(4000)]
# The last block pins the top of the heap, so freeing the others gives nothing back.
del blocks[:-1]
before = psutil.Process().memory_info().rss
Heap().give_back(False)
print((before - psutil.Process().memory_info().rss) >> 20)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
def test_a_large_pages_memory_is_given_back():
    assert int(output_of(sys.executable, "-c", SCRIPT)) > 150
