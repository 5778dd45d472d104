"""What an `engine` argument stands for. It goes by each engine's family and probe, never by its name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ocr_eval_mcp.engines.registry import Registry, Spec
from ocr_eval_mcp.engines.tesseract.engine import Tesseract
from ocr_eval_mcp.errors import OcrError


@dataclass(frozen=True)
class Route:
    """The engines that a worker may use for one reading of a page."""

    engine: Spec
    # Each takes over a page that is in a script which it has, and which the engine lacks.
    fallbacks: tuple[Spec, ...] = ()
    # The Tesseracts, whose packs tell which script a page is in.
    tesseracts: tuple[Spec, ...] = ()
    # Whether each word may come from whichever reader won the trial for it, as with `auto`.
    chooses: bool = False

    @property
    def specs(self) -> tuple[Spec, ...]:
        return (self.engine, *self.fallbacks, *self.tesseracts)

    @property
    def fingerprint(self) -> tuple[object, ...]:
        return len(self.fallbacks), self.chooses, *(spec.fingerprint for spec in self.specs)


def engine_name(given: str) -> str:
    return given.strip().lower() or "auto"


def engine_names(given: Iterable[str]) -> list[str]:
    """Each name once, whether they came as a list or joined by commas."""
    return list(dict.fromkeys(engine_name(name) for each in given for name in each.split(",") if name.strip()))


class Selection:
    """The engines that can read these languages. Making one probes them, which runs programs."""

    def __init__(self, registry: Registry, languages: Sequence[str], with_models: bool = True) -> None:
        self.registry, self._languages = registry, languages
        everyday = registry.usable(languages)
        # Those that workers run, and the vision models that their profiles let in.
        self.local = [spec for spec in everyday if not spec.vision]
        self.models = [spec for spec in everyday if spec.vision and with_models]
        self.usable = [*self.local, *self.models]
        self._installed = [spec for spec in registry.usable() if not spec.vision]
        self._tesseracts = tuple(spec for spec in self._installed if isinstance(spec.engine(), Tesseract))

    @property
    def can_fuse(self) -> bool:
        return len({spec.family for spec in self.usable}) > 1

    def everyday(self) -> list[Spec]:
        """Fails, as `auto` does, if there is none."""
        return self.usable or self.specs("auto")

    def specs(self, engine: str) -> list[Spec]:
        """The engines that a name stands for, once it is sure that they can run."""
        name = engine_name(engine)
        if name == "consensus":
            if not self.can_fuse:
                message = "consensus needs two engines that can read this."
                raise OcrError("engine_not_available", message, self.second_engine_hint())
            return self.usable
        if name == "auto":
            if not self.local:
                message = f"No engine here can read {'+'.join(self._languages)}."
                raise OcrError("language_not_available", message, self._pack_hint())
            return self.local[:1]
        spec = self.registry.get(name)
        spec.require_ready(self._languages)
        return [spec]

    def route(self, engine: str | Spec) -> Route:
        """For any engine but `consensus`. Only `auto` lets another take over."""
        if isinstance(engine, Spec):
            return Route(engine, tesseracts=self._tesseracts)
        route = self.route(self.specs(engine)[0])
        if engine_name(engine) != "auto":
            return route
        wider = (spec for spec in self._installed if route.engine.probe.lacks(spec.probe.languages or ()))
        return replace(route, fallbacks=tuple(wider), chooses=bool(self._tesseracts))

    def witness(self) -> Route:
        """What checks a vision model: `auto`, or the first local engine if none has the languages."""
        return self.route("auto" if self.local or not self._installed else self._installed[0])

    def _pack_hint(self) -> str:
        probes = [spec.probe for spec in self._tesseracts]
        missing = min((probe.lacks(self._languages) for probe in probes), key=len, default=self._languages)
        return Tesseract().language_hint(missing) if missing else "list_engines shows which engines can be used."

    def second_engine_hint(self) -> str:
        if not self._tesseracts:
            return f"Tesseract would be a second engine. {self.registry.get('tesseract').probe.hint}"
        return self._pack_hint()
