"""A parser that never drops a repeated option, however the option was declared."""

import argparse
from typing import Any

# Options that take several values in one string, and what goes between them: in any command, or in one.
SEPARATORS = {"--find": "|", "evaluate --engine": ","}


class Parser(argparse.ArgumentParser):
    """For one command line. Its commands share `given`, as an option may stand both before and after the command."""

    def __init__(self, given: dict[str, Any] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.given = {} if given is None else given
        self.register("action", None, _Store)
        self.register("action", "store", _Store)
        self.register("action", "extend", _Extend)

    def separator(self, option: str) -> str | None:
        command = self.prog.rpartition(" ")[2]
        return SEPARATORS.get(option) or SEPARATORS.get(f"{command} {option}")


class _Store(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        if option:
            if self.dest in parser.given:
                values = self._merged(parser.given[self.dest], values, parser.separator(option))
            parser.given[self.dest] = values
        setattr(namespace, self.dest, values)

    def _merged(self, earlier: Any, later: Any, separator: str | None) -> Any:
        if self.nargs in ("*", "+"):
            return [*earlier, *later]
        if earlier == later:
            return earlier
        if separator:
            return f"{earlier}{separator}{later}"
        # Without the values, which may be passwords.
        raise argparse.ArgumentError(self, "it takes one value, and was given two. Give it once.")


class _Extend(_Store):
    def _merged(self, earlier: Any, later: Any, separator: str | None) -> Any:
        return [*earlier, *later]
