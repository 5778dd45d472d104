"""Where Windows keeps programs."""

import os
from pathlib import Path


def in_program_files(*names: str) -> list[str]:
    """Each name below both Program Files folders. A client may start us without the variables that name them."""
    usual = os.environ.get("PROGRAMFILES") or os.environ.get("SYSTEMDRIVE", "C:") + "\\Program Files"
    older = os.environ.get("PROGRAMFILES(X86)") or f"{usual} (x86)"
    return [str(Path(folder, name)) for name in names for folder in (usual, older)]
