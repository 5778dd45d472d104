"""RapidOCR's models, run our way."""
