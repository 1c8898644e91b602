"""Reads the shipped config files, with the operator's own laid over them."""

import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from makegood.domain.base import M
from makegood.domain.errors import ConfigError, explain
from makegood.settings.text import decode

# Slips of pasting and typing that tomllib's message does not name. Each is matched where it stopped.
_SLIPS = {
    r"[^\S \t\n]|[\u200b\ufeff]": "that is an invisible character or a no-break space; type the line again",
    r"[“”„‘’]": 'use straight quotes, "like this"',
    r"```": "remove the lines with ```",
    r"(?<=\d),\d": 'write a number like "1234.50", with no comma',
}


class ConfigFiles:
    def __init__(self, overlay: Path | None = None, texts: Mapping[str, str] | None = None) -> None:
        """`texts` stand in for the operator's TOML files of those names."""
        self._texts = texts or {}
        if overlay is not None and not overlay.is_dir():
            raise ConfigError(f"MAKEGOOD_CONFIG_DIR: {overlay} is not a folder")
        self._roots: list[Traversable] = [files("makegood.config"), *([overlay] if overlay else [])]

    def load(self, name: str, model: type[M], base: dict[str, Any] | None = None) -> M:
        """A TOML file as a model: the operator's, laid over `base` or else the shipped one."""
        merged = lay_over(self.shipped(name) if base is None else base, self.own(name))
        try:
            return model.model_validate(merged)
        except ValidationError as error:
            source = name if name in self._texts else self._layers(name)[-1]
            raise ConfigError(f"{source}: {explain(error)}") from None

    def shipped(self, name: str) -> dict[str, Any]:
        return _toml(self._roots[0].joinpath(name))

    def own(self, name: str) -> dict[str, Any]:
        if name in self._texts:
            return _parsed(self._texts[name], name)
        return _toml(self._roots[1].joinpath(name)) if len(self._roots) > 1 else {}

    def own_text(self, name: str) -> str:
        """The operator's file as it is written. Empty if there is none."""
        return "".join(_read(path) for root in self._roots[1:] if (path := root.joinpath(name)).is_file())

    def text(self, name: str) -> str:
        """A text file: the operator's if there is one."""
        layer = self._layers(name)[-1]
        if not (text := _read(layer).strip()):
            raise ConfigError(f"{layer}: the file is empty")
        return text

    def stems(self, folder: str) -> list[str]:
        """The names of the TOML files in a folder, shipped or added."""
        names = {file.name for layer in self._layers(folder) for file in layer.iterdir()}
        return sorted(
            name.removesuffix(".toml") for name in names if name.endswith(".toml") and name[0] != "."
        )

    def refuse_strays(self) -> None:
        """A misspelt name would leave the shipped policy in force without a word."""
        shipped, *overlays = (
            [file for file in root.iterdir() if ".toml" in file.name.lower() and file.name[0] != "."]
            for root in self._roots
        )
        known = sorted(file.name for file in shipped)
        for file in (file for overlay in overlays for file in overlay):
            if file.name not in known and file.name.lower().endswith((".toml", ".txt")):
                raise ConfigError(f"{file}: makegood reads no such file, only {', '.join(known)}")

    def _layers(self, name: str) -> list[Traversable]:
        paths = [root.joinpath(name) for root in self._roots]
        return [path for path in paths if path.is_file() or path.is_dir()]


def _toml(path: Traversable) -> dict[str, Any]:
    return _parsed(_read(path), path) if path.is_file() or path.is_dir() else {}


def _parsed(text: str, source: Traversable | str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{source}: not valid TOML: {error}{_slip(text, error)}") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{source}: not valid TOML: a value is too long, or nested too deep") from None


def _slip(text: str, error: tomllib.TOMLDecodeError) -> str:
    if not (place := re.search(r"line (\d+), column (\d+)\)$", str(error))):
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2]) - 1
    return next((f"; {fix}" for slip, fix in _SLIPS.items() if re.compile(slip).match(line, column)), "")


def lay_over(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key; any other value is replaced."""
    merged = dict(base)
    for key, value in top.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = lay_over(base[key], value) if both_tables else value
    return merged


def _read(path: Traversable) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None
