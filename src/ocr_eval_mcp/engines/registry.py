"""Engines by name: built in, from TOML profiles, and from entry points."""

import contextlib
import hashlib
import json
import pkgutil
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ocr_eval_mcp.engines import process
from ocr_eval_mcp.engines.openai.profile import VisionModel
from ocr_eval_mcp.engines.protocol import Adapter, Engine, Probe
from ocr_eval_mcp.errors import OcrError, describe_faults, did_you_mean
from ocr_eval_mcp.fs.files import decode_text, toml_files

if TYPE_CHECKING:
    from ocr_eval_mcp.settings import Settings

ENTRY_POINT_GROUP = "ocr_eval_mcp.engines"
ADAPTERS = {
    "rapidocr": "ocr_eval_mcp.engines.rapidocr:RapidOcr",
    "tesseract": "ocr_eval_mcp.engines.tesseract.engine:Tesseract",
    "finereader": "ocr_eval_mcp.engines.finereader:FineReader",
    "rapidocr-library": "ocr_eval_mcp.engines.rapidocr:RapidOcrLibrary",
    "command": "ocr_eval_mcp.engines.command:CommandEngine",
    "openai": "ocr_eval_mcp.engines.openai.profile:VisionModel",
}
BUILT_IN = ("rapidocr", "tesseract", "finereader")
RESERVED = ("auto", "all", "consensus")


class Profile(BaseModel):
    """A profile's own keys. All others are its adapter's options."""

    model_config = ConfigDict(extra="allow")

    format: Literal[1] = 1
    adapter: str
    # Engines of one family make the same mistakes, so they share one vote.
    family: str = ""
    untouched: bool = False
    # By default, all but a vision model.
    everyday: bool | None = None


@dataclass(frozen=True)
class Spec:
    """An engine as it is sent to a worker."""

    name: str
    target: str
    options: str
    family: str
    untouched: bool = False
    everyday: bool = True
    probe: Probe = field(default_factory=Probe)
    # The variables that hold any profile's key.
    key_variables: tuple[str, ...] = field(default=(), repr=False)

    def engine(self) -> Engine:
        process.withhold(self.key_variables)
        return _build(self.target, self.options, self.probe.fingerprint)

    @property
    def vision(self) -> VisionModel | None:
        """Given for an engine that the server asks over a network, and that no worker runs."""
        if self.target != ADAPTERS["openai"]:
            return None
        model = self.engine()
        assert isinstance(model, VisionModel)
        return model

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def require_ready(self, languages: Sequence[str] = ()) -> None:
        if not self.probe.available:
            state = self.probe.status.replace("_", " ")
            raise OcrError("engine_not_available", f"The engine {self.name} is {state}.", self.probe.hint)
        if missing := self.probe.lacks(languages):
            message = f"The engine {self.name} cannot read {', '.join(missing)}."
            raise OcrError("language_not_available", message, self.language_hint(missing))

    def language_hint(self, missing: Sequence[str]) -> str:
        engine = self.engine()
        return (engine if isinstance(engine, Adapter) else Adapter()).language_hint(missing)


@lru_cache(maxsize=64)
def _build(target: str, options: str, unless_changed: str = "") -> Engine:
    engine: Engine = pkgutil.resolve_name(target)(**json.loads(options))
    return engine


class Registry:
    """What is installed now. One is made for each call, so that new engines and packs need no restart."""

    def __init__(self, settings: Settings) -> None:
        self._defaults: dict[str, dict[str, Any]] = {
            "tesseract": {"program": settings.tesseract},
            "finereader": {"program": settings.finereader, "clipboard": settings.finereader_clipboard},
        }
        folders = [Path(__file__).with_name("profiles"), *filter(None, [settings.engines_dir])]
        self._profiles = {name: path for folder in folders for name, path in toml_files(folder).items()}
        self._specs: dict[str, Spec] = {}

    @cached_property
    def _plugins(self) -> dict[str, str]:
        return {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINT_GROUP)}

    @cached_property
    def _vision_tables(self) -> dict[str, dict[str, Any]]:
        """Also those with faults, whose keys are secret all the same."""
        tables = {}
        for name, path in self._profiles.items():
            with contextlib.suppress(OSError, ValueError, OcrError):
                tables[name] = _table(path)
        return {name: table for name, table in tables.items() if table.get("adapter") == "openai"}

    def reaches_off_machine(self) -> bool:
        """Runs no program."""
        return any(model.leaves_machine for name in self._vision_tables if (model := self.get(name).vision))

    def names(self) -> list[str]:
        return list(dict.fromkeys([*BUILT_IN, *self._profiles, *self._plugins]))

    def all(self) -> list[Spec]:
        return [self.get(name) for name in self.names()]

    def usable(self, languages: Sequence[str] = ()) -> list[Spec]:
        return [
            spec for spec in self.all() if spec.everyday and spec.probe.available and not spec.probe.lacks(languages)
        ]

    def get(self, name: str) -> Spec:
        name = name.strip().lower()
        if name not in self._specs:
            if name not in (*BUILT_IN, *self._profiles) and name not in self._plugins:
                guess = did_you_mean(name, [*self.names(), "auto", "consensus"])
                hint = f"{guess}The engines are auto, consensus, {', '.join(self.names())}."
                raise OcrError("unknown_engine", f"There is no engine named '{name}'.", hint)
            self._specs[name] = self._load(name)
        return self._specs[name]

    def _load(self, name: str) -> Spec:
        path = self._profiles.get(name)
        key_variables = tuple(str(table.get("api_key_env", "")) for table in self._vision_tables.values())
        process.withhold(key_variables)
        try:
            if name in RESERVED or "," in name:
                raise ValueError("this name cannot be used for an engine")
            profile = Profile.model_validate(_table(path) if path else {"adapter": name})
            target = ADAPTERS.get(profile.adapter) or self._plugins.get(profile.adapter)
            if target is None:
                raise ValueError(f"adapter must be one of {', '.join([*ADAPTERS, *self._plugins])}")
            given = self._defaults.get(profile.adapter, {}) | (profile.model_extra or {})
            options = json.dumps(given, sort_keys=True)
            probe = _build(target, options).probe()
        # A plug-in or a profile can fail in any way, and must not take the other engines with it.
        except Exception as error:
            cause = describe_faults(error) if isinstance(error, ValidationError) else str(error)
            hint = f"Mend {path or f'the plug-in {name}'}: {cause}"
            return Spec(name, "", "", name, probe=Probe("broken", hint=hint[:600]))
        family = profile.family or _family(profile)
        everyday = profile.adapter != "openai" if profile.everyday is None else profile.everyday
        return Spec(name, target, options, family, profile.untouched, everyday, probe, key_variables)


def _table(path: Path) -> dict[str, Any]:
    return tomllib.loads(decode_text(path.read_bytes(), str(path))[0])


def _family(profile: Profile) -> str:
    """The adapter; a vision model's name; or, for a command, the program: the script if an interpreter runs one."""
    if profile.adapter == "openai":
        return str((profile.model_extra or {})["model"]).lower()
    if profile.adapter != "command":
        return profile.adapter.removesuffix("-library")
    parts = [Path(part) for part in (profile.model_extra or {})["command"]]
    is_script = len(parts) > 1 and re.match(r"python|node|(ba|pw)?sh$|perl|ruby", parts[0].name)
    return parts[1 if is_script else 0].stem.lower()
