"""Profiles: the macros that one build defines, and the folders that it leaves out."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from kernelwright.core.diagnostics import InputError, UsageError, did_you_mean, error
from kernelwright.core.inputs import StrPath, package_path, read_source

FORMAT_VERSION = 1
BUILT_IN = ("cpu", "cuda", "plugin", "rocm", "xpu")


class Profile(NamedTuple):
    """One build. A macro that neither it nor the source defines is undefined."""

    name: str = ""
    define: tuple[str, ...] = ()  # As after `-D`: `NAME`, `NAME=VALUE` or `NAME(x)=VALUE`.
    exclude_folders: tuple[str, ...] = ()  # By name, at any depth below the root.

    def excludes(self, file: str) -> str | None:
        """The folder for which this build leaves out `file`, a path relative to the root."""
        return next((folder for folder in file.split("/")[:-1] if folder in self.exclude_folders), None)

    def definitions(self) -> list[str]:
        """Each of `define` as the text after `#define`."""
        return [
            f"{name} {value if sign else 1}" for name, sign, value in (d.partition("=") for d in self.define)
        ]


def select_build(profile: Profile | StrPath | None, define: Iterable[str] = ()) -> Profile | None:
    """The build that a profile and further definitions make; with neither, `None` for all builds."""
    extra = tuple(define)
    for definition in extra:
        if not _is_definition(definition):
            raise UsageError(f"`-D {definition}` does not start with the name of a macro")
    if profile is None:
        return Profile(define=extra) if extra else None
    base = profile if isinstance(profile, Profile) else read_profile(profile)
    return base._replace(define=base.define + extra)


def read_profile(name: StrPath) -> Profile:
    """A built-in profile by name, or the user's own from a TOML file."""
    name = os.fspath(name)
    if name in BUILT_IN:
        return _read_file(package_path("dialects", "scan", "profiles", f"{name}.toml"), ())
    if not name.endswith(".toml") and not os.path.isfile(name):
        hint = did_you_mean(name, BUILT_IN) or f"name one of {', '.join(BUILT_IN)}, or a TOML file"
        raise UsageError(f"unknown profile `{name}`; {hint}")
    return _read_file(name, BUILT_IN)


def _read_file(path: str, bases: tuple[str, ...]) -> Profile:
    from kernelwright.core.documents import locate, parse_toml, refuse_unknown_keys, require_version

    source = read_source(path)
    document = parse_toml(source)
    require_version(source, document, FORMAT_VERSION)
    refuse_unknown_keys(source, document, ["version", "extends", "define", "undefine", "exclude_folders"])

    def texts(key: str) -> tuple[str, ...]:
        values = document.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise InputError(
                error("invalid-value", f"`{key}` must be a list of strings", locate(source, key))
            )
        for value in values:
            if "/" in value if key == "exclude_folders" else not _is_definition(value):
                kind = "folder" if key == "exclude_folders" else "macro"
                raise InputError(
                    error("invalid-value", f"`{value}` is no {kind}'s name", locate(source, key))
                )
        return tuple(values)

    base = Profile()
    if "extends" in document:
        if document["extends"] not in bases:
            message = f"`extends` must be one of {', '.join(bases)}"
            raise InputError(error("invalid-value", message, locate(source, "extends")))
        base = read_profile(document["extends"])
    undefined = texts("undefine")
    kept = tuple(each for each in base.define if each.partition("=")[0] not in undefined)
    name = os.path.splitext(os.path.basename(path))[0]
    return Profile(name, kept + texts("define"), base.exclude_folders + texts("exclude_folders"))


def _is_definition(text: str) -> bool:
    name, parenthesis, params = text.partition("=")[0].partition("(")
    closes = params.endswith(")") and "(" not in params and ")" not in params[:-1]
    return name.isidentifier() and (not parenthesis or closes)
