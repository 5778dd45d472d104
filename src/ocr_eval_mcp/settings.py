"""Settings, from OCR_MCP_ variables. Each is described in .env.example."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
import psutil
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.text.languages import parse_languages

APP = "ocr-eval-mcp"
TOOLSETS = ("export", "edit", "routines", "review", "optical")
WORKER_BYTES = 1 << 30

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def _split(separator: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        return [part.strip() for part in value.split(separator) if part.strip()] if isinstance(value, str) else value

    return BeforeValidator(split)


def usable_cores() -> int:
    """The cores that this process may use, as far as memory holds a worker for each."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = Path("/sys/fs/cgroup/cpu.max")
    if quota.is_file():
        allowed, period = quota.read_text().split()
        cores = min(cores, -(-int(allowed) // int(period))) if allowed.isdigit() else cores
    return max(1, min(cores, int(psutil.virtual_memory().total) // WORKER_BYTES))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="OCR_MCP_", env_ignore_empty=True, extra="ignore", env_file_encoding="utf-8-sig"
    )

    allowed_dirs: Annotated[list[Folder], NoDecode, _split(os.pathsep)] = []
    toolsets: Annotated[list[str], NoDecode, _split(",")] = []
    engines_dir: Folder | None = None
    routines_dir: Folder = Field(default_factory=lambda: platformdirs.user_config_path(APP) / "routines")
    corrections_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path(APP) / "corrections")
    workers: int = Field(default_factory=usable_cores, ge=1, le=256)
    cache_dir: Folder = Field(default_factory=lambda: platformdirs.user_cache_path(APP))
    cache_mb: float = Field(default=500, ge=0, allow_inf_nan=False)
    lang: str = "auto"
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "WARNING"
    call_seconds: float = Field(default=45, gt=0, allow_inf_nan=False)
    page_seconds: float = Field(default=300, gt=0, allow_inf_nan=False)
    tesseract: str = ""
    finereader: str = ""
    finereader_clipboard: bool = False
    http_token: SecretStr = SecretStr("")
    http_hosts: Annotated[list[str], NoDecode, _split(",")] = []
    dask_scheduler: str = ""

    @field_validator("toolsets")
    @classmethod
    def _known_toolsets(cls, names: list[str]) -> list[str]:
        names = [name.lower() for name in names]
        if unknown := set(names) - {*TOOLSETS, "all"}:
            raise ValueError(f"unknown toolset {', '.join(sorted(unknown))}; use {', '.join(TOOLSETS)} or all")
        return [name for name in TOOLSETS if name in names or "all" in names]

    @field_validator("lang")
    @classmethod
    def _known_language(cls, lang: str) -> str:
        try:
            parse_languages(lang)
        except OcrError as error:
            raise ValueError(str(error)) from None
        return lang


def load_settings(env_file: Path | None = None, **overrides: Any) -> Settings:
    if env_file and not env_file.is_file():
        raise OcrError("file_not_found", f"No settings file at {env_file}.", "Check the path given to --env-file.")
    try:
        return Settings(_env_file=env_file, **overrides)
    except ValidationError as error:
        faults = "; ".join(f"OCR_MCP_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise OcrError("invalid_argument", faults, "Correct the variable; .env.example describes each one.") from None
