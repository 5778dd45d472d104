"""Results that come with pictures."""

from pydantic import Field

from ocr_eval_mcp.tools.common.results import Result


class Illustrated(Result):
    """The pictures, PNG or JPEG, travel beside the facts."""

    pictures: list[bytes] = Field([], exclude=True)
