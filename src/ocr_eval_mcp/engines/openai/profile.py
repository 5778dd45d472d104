"""A vision model's options. Nothing here touches the network."""

import ipaddress
import os
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ocr_eval_mcp.engines.protocol import Adapter, Probe
from ocr_eval_mcp.model import Usage

PROMPT = (
    "Transcribe all the text on this page, printed or handwritten, in reading order. Copy it exactly: keep its "
    "language, spelling, numbers and line breaks, and do not correct, complete or translate anything. Use Markdown "
    "for headings, lists and tables. Do not describe pictures. Answer with the transcription alone, or with nothing "
    "if the page has no text."
)
MAX_PAGES_OFF_MACHINE = 200
# Ollama takes requests for these on loopback, and passes them on to its own service.
_CLOUD_MODEL = re.compile(r":(.*-)?cloud$")
_OURS = {"model", "messages", "stream", "n"}


class VisionModel(Adapter):
    base_url: str
    model: str = Field(min_length=1, max_length=200)
    api_key_env: str = Field(default="", pattern=r"^([A-Za-z_][A-Za-z0-9_]*)?$")
    prompt: str = Field(default=PROMPT, min_length=1)
    max_tokens: int = Field(default=8192, ge=1)
    longest_side: int = Field(default=2000, ge=64, le=8000)
    # Further fields of the request, such as reasoning_effort.
    extra_body: dict[str, Any] = {}
    concurrency: int = Field(default=4, ge=1, le=64)
    # For one page, with its retries.
    timeout_s: float = Field(default=300, gt=0, allow_inf_nan=False)
    max_pages: int | None = Field(default=None, ge=0)
    only_when_doubtful: bool = False
    # For a million tokens, in any one currency.
    input_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    output_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _holds_no_key(cls, options: dict[str, Any]) -> dict[str, Any]:
        if "api_key" in options:
            raise ValueError("a profile never holds the key: put it in a variable, and name that in api_key_env")
        return options

    @model_validator(mode="after")
    def _has_both_prices(self) -> VisionModel:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price")
        return self

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        """It is shown in results, so it must have no room for a key."""
        url = url.strip().rstrip("/").removesuffix("/chat/completions")
        if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w.~%:@/-]*)?", url, re.ASCII):
            raise ValueError("must be like http://127.0.0.1:11434/v1, with no user, password or query")
        if urlsplit(url).port == 0:
            raise ValueError("has no port 0")
        return url

    @field_validator("extra_body")
    @classmethod
    def _leaves_our_fields(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if taken := _OURS & set(fields):
            raise ValueError(f"cannot set {', '.join(sorted(taken))}")
        return fields

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return address.is_loopback or address.is_unspecified

    @property
    def leaves_machine(self) -> bool:
        return not self.is_loopback or _CLOUD_MODEL.search(self.model) is not None

    @property
    def page_limit(self) -> int | None:
        """How many pages one job may send."""
        if self.max_pages is None and self.leaves_machine:
            return MAX_PAGES_OFF_MACHINE
        return self.max_pages

    @property
    def parameters(self) -> dict[str, Any]:
        """The request, less its message."""
        return {"model": self.model, "max_tokens": self.max_tokens, "temperature": 0} | self.extra_body

    @property
    def request_identity(self) -> tuple[object, ...]:
        """All that decides the answer, beside the page."""
        return self.base_url, self.prompt, self.longest_side, sorted(self.parameters.items())

    def key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip() if self.api_key_env else ""

    @property
    def key_variable(self) -> str:
        """For messages. What does not look like a variable's name may be the key itself."""
        return self.api_key_env if self.api_key_env.isupper() else "the variable that api_key_env names"

    def probe(self) -> Probe:
        if self.api_key_env and not re.fullmatch(r"[!-~]+", self.key()):
            hint = f"Put the key, and nothing else, in {self.key_variable}, in the environment that starts this server."
            return Probe("broken", self.model, hint=hint)
        return Probe("ready", self.model)

    def usage(self, input_tokens: int, output_tokens: int) -> Usage:
        if self.input_price is None or self.output_price is None:
            return Usage(input_tokens, output_tokens)
        cost = (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6
        return Usage(input_tokens, output_tokens, cost)
