"""RapidOCR's models, run our way."""

import sys

# OpenVINO imports its model converter if it can, and the converter reports usage over the network.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
