"""Detecting and recognising lines, below every engine. The built-in models are RapidOCR's, run our way."""

import sys

# OpenVINO imports its model converter if it can, and the converter reports usage over the network.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
