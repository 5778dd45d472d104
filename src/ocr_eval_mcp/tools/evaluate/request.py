"""The arguments of evaluate_accuracy."""

from pydantic import Field

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.scoring.normalise import Mode
from ocr_eval_mcp.tools.common.requests import OcrArguments, Pages, Readings


class EvaluateAccuracy(OcrArguments):
    ground_truth_path: str = Field(
        "",
        description="A transcript (text, Markdown, HTML, ALTO, PAGE XML or hOCR), or a folder of them named like the "
        "scans.",
    )
    ground_truth_text: str = Field("", description="The transcript itself, instead of ground_truth_path.")
    ocr_path: str = Field(
        "", description="An image or PDF to read, another system's text, or a folder of these. Optional with readings."
    )
    ocr_text: str = Field("", description="The reading itself, instead of ocr_path.")
    readings: Readings = []
    engine: str = Field(
        "auto",
        description="An engine, several joined by commas, or all (every usable one, and consensus) for a leaderboard.",
    )
    normalize: Mode = Field(
        "standard",
        description="standard: NFC, white space collapsed, markup removed. strict: NFC only. lenient: standard, and "
        "folds case, ligatures, line-end hyphens and punctuation outside numbers.",
    )
    pages: Pages = "all"

    def require_both_sides(self) -> None:
        """An empty text counts as given only when there is nothing else."""
        for side in ("ground_truth", "ocr"):
            path, text = getattr(self, f"{side}_path"), getattr(self, f"{side}_text")
            names = f"{side}_path and {side}_text"
            if path and text:
                raise OcrError("invalid_argument", f"Both were given of {names}.", "Give exactly one.")
            if not (path or f"{side}_text" in self.model_fields_set or (side == "ocr" and self.readings)):
                hint = "Give exactly one, or readings." if side == "ocr" else "Give exactly one."
                raise OcrError("invalid_argument", f"Neither was given of {names}.", hint)
