"""One page's request, and what each way of failing means. Slow to import."""

import asyncio
import base64
import re
import time
from functools import cache
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from ocr_eval_mcp.engines.openai.answer import Answer, EndpointDown, refused
from ocr_eval_mcp.engines.openai.profile import VisionModel
from ocr_eval_mcp.errors import OcrError

RETRIES, CONNECT_SECONDS = 3, 10
LONGEST_QUOTE = 300
# A shorter key is a placeholder, such as "ollama", and may well be a word of the page.
SHORTEST_KEY = 8
# The library adds others from OPENAI_ variables, which are not meant for whatever server a profile names.
_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_NO_VISION = re.compile(
    r"multi-?modal|mmproj|image input|image_url.{0,30}(supported|expected)|vision (is|support|capab)"
    r"|(not|n't) support.{0,20}(image|vision)s?\b(?! (size|format|type))",
    re.I,
)
_NO_MODEL = re.compile(r"model.{0,200}(not found|not exist)|(unknown|invalid|no such|not a valid) model", re.I)

# Loading them takes longer than all the rest of a request.
_certificates = cache(httpx2.create_ssl_context)
# By endpoint and model: the usual parameters that it has turned down.
_declined: dict[tuple[str, str], set[str]] = {}


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    """The library does not check what it is sent, and servers differ."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Tokens | None = None


async def ask(model: VisionModel, jpeg: bytes) -> Answer:
    started = time.perf_counter()
    try:
        async with asyncio.timeout(model.timeout_s), _client(model) as client:
            response = await _post(client, model, jpeg)
    except TimeoutError:
        message = f"{model.model} gave no answer in {model.timeout_s:g} s."
        raise OcrError("timeout", message, "Raise timeout_s in its profile, or lower concurrency.", True) from None
    except openai.APIConnectionError as error:
        raise _unreachable(model, error.__cause__) from None
    except openai.APIStatusError as error:
        raise _turned_down(model, error.response) from None
    return _answer(model, response, time.perf_counter() - started)


def _client(model: VisionModel) -> openai.AsyncOpenAI:
    async def set_headers(request: httpx2.Request) -> None:
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if key := model.key():
            request.headers["Authorization"] = f"Bearer {key}"

    # A redirect, or a proxy for a loopback address, would take the page where the profile does not say.
    http = httpx2.AsyncClient(
        verify=_certificates(),
        follow_redirects=False,
        trust_env=not model.is_loopback,
        event_hooks={"request": [set_headers]},
    )
    # With no time-out of its own on reading, the library never sends again what a slow model is still working on.
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    return openai.AsyncOpenAI(
        base_url=model.base_url, api_key="unused", http_client=http, timeout=timeout, max_retries=RETRIES
    )


async def _post(client: openai.AsyncOpenAI, model: VisionModel, jpeg: bytes) -> httpx2.Response:
    """OpenAI's reasoning models take no temperature, and know max_tokens by another name, which Ollama does not."""
    picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}}
    messages = [{"role": "user", "content": [picture, {"type": "text", "text": model.prompt}]}]
    declined = _declined.setdefault((model.base_url, model.model), set())
    while True:
        body: dict[str, Any] = {name: value for name, value in model.parameters.items() if name not in declined}
        if "max_tokens" in declined:
            body["max_completion_tokens"] = model.max_tokens
        try:
            return await client.post("/chat/completions", body=body | {"messages": messages}, cast_to=httpx2.Response)
        except openai.BadRequestError as error:
            is_unsupported = str(error.code).startswith("unsupported")
            if not (is_unsupported and error.param in ("max_tokens", "temperature") and error.param in body):
                raise
            declined.add(error.param)


def _answer(model: VisionModel, response: httpx2.Response, seconds: float) -> Answer:
    try:
        completion = _Completion.model_validate_json(response.content)
    except ValidationError:
        message = f"{model.base_url} did not answer with a chat completion: {_quoted(model, response.text)}"
        raise OcrError(
            "engine_failed", message, "Check that base_url ends in /v1, and see the server's log.", True
        ) from None
    choice, tokens = completion.choices[0], completion.usage or _Tokens()
    if choice.message.refusal or (choice.finish_reason or "").startswith("content_filter"):
        raise refused(model.model, _quoted(model, choice.message.refusal or "its content filter stopped the answer"))
    if choice.finish_reason == "error":
        raise OcrError("engine_failed", f"{model.model} failed in the middle of its answer.", "Call again.", True)
    content = choice.message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
    is_cut_off = choice.finish_reason in ("length", "model_length", "max_tokens", "abort")
    return Answer(_without_key(model, text), is_cut_off, tokens.prompt_tokens, tokens.completion_tokens, seconds)


def _unreachable(model: VisionModel, cause: BaseException | None) -> OcrError:
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        message = f"No server answers at {model.base_url}: {_quoted(model, str(cause)) or 'the connection timed out'}"
        return EndpointDown(message, "Start the model's server, or correct base_url in its profile.")
    hint = "See that server's log, since it may have run out of memory, then call again."
    return OcrError("engine_failed", f"{model.base_url} broke off the connection.", hint, retryable=True)


def _turned_down(model: VisionModel, response: httpx2.Response) -> OcrError:
    status, said = response.status_code, _quoted(model, _complaint(response))
    message = f"{model.base_url} answered {status}: {said}"
    if 300 <= status < 400:
        hint = "Redirects are not followed. Put the final address in base_url."
        return EndpointDown(f"{model.base_url} redirects to another address.", hint)
    if status == 401 or (status in (400, 403) and re.search(r"api.?key", said, re.I)):
        # Not quoted, since services repeat a part of the key.
        hint = f"Check the key in {model.key_variable}."
        if not model.api_key_env:
            hint = "Put its key in an environment variable, and name that in the profile's api_key_env."
        return EndpointDown(f"{model.base_url} wants a valid API key (status {status}).", hint)
    if _NO_MODEL.search(said):
        hint = f"The server has no model {model.model}. Correct model in the profile, or pull or load it there."
        return EndpointDown(message, hint)
    if _NO_VISION.search(said):
        hint = f"{model.model} takes no images. Name a vision model in the profile; llama.cpp also needs its --mmproj."
        return EndpointDown(message, hint)
    if status in (404, 405):
        return EndpointDown(message, "Check model, and base_url, which usually ends in /v1.")
    if status in (402, 403):
        return OcrError("engine_failed", message, "Check the account's credit, and what its key may use.", True)
    if status == 429:
        hint = "That is a rate limit or a spent quota. Lower concurrency in the profile, or call again later."
        return OcrError("engine_failed", message, hint, retryable=True)
    if status >= 500:
        return OcrError("engine_failed", message, "See that server's log or status, then call again.", retryable=True)
    hint = "If the request is too large for the model, lower max_tokens or longest_side in its profile."
    return OcrError("engine_failed", message, hint)


def _complaint(response: httpx2.Response) -> str:
    try:
        return str(response.json()["error"]["message"])
    except ValueError, LookupError, TypeError:
        return response.text


def _quoted(model: VisionModel, text: str) -> str:
    return " ".join(_without_key(model, text).split())[:LONGEST_QUOTE]


def _without_key(model: VisionModel, text: str) -> str:
    key = model.key()
    return text.replace(key, "[key]") if len(key) >= SHORTEST_KEY else text
