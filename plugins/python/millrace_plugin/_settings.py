"""A dataclass as a description of settings, and their JSON as an instance of it."""

import dataclasses
import json
from datetime import timedelta
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin, get_type_hints

from . import plugin_pb2 as pb

#: A number of bytes, which users may write as 64MiB.
Size = NewType("Size", int)


@dataclasses.dataclass(frozen=True)
class Secret:
    """A string that is never shown, by Millrace or by repr."""

    value: str = dataclasses.field(repr=False)


class Invalid(Exception):
    """Its arguments are a setting and what is wrong with it."""


_FORMS: dict[Any, pb.Type.Form] = {
    Any: pb.Type.FORM_ANY,
    bool: pb.Type.FORM_BOOL,
    int: pb.Type.FORM_INT,
    float: pb.Type.FORM_FLOAT,
    str: pb.Type.FORM_STRING,
    Path: pb.Type.FORM_STRING,
    Secret: pb.Type.FORM_SECRET,
    timedelta: pb.Type.FORM_DURATION,
    Size: pb.Type.FORM_SIZE,
}


def _unwrap(hint: Any) -> tuple[Any, str, bool]:
    """Return a hint's own type, its help, and whether it allows None."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        own, _, optional = _unwrap(args[0])
        return own, next((arg for arg in args[1:] if isinstance(arg, str)), ""), optional
    if origin in (Union, UnionType) and len(args) == 2 and NoneType in args:
        own, help_text, _ = _unwrap(args[args[0] is NoneType])
        return own, help_text, True
    return hint, "", False


def _hints(cls: Any) -> list[tuple["dataclasses.Field[Any]", Any]]:
    hints = get_type_hints(cls, include_extras=True)
    return [(field, hints[field.name]) for field in dataclasses.fields(cls) if field.init]


def _default(field: "dataclasses.Field[Any]") -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def describe(cls: Any) -> list[pb.Setting]:
    settings = []
    for field, hint in _hints(cls):
        own, help_text, _ = _unwrap(hint)
        default = _default(field)
        setting = pb.Setting(
            name=field.name,
            type=_type(hint, field.name),
            help=help_text,
            required=default is dataclasses.MISSING,
            choices=get_args(own) if get_origin(own) is Literal else (),
            path="file" if own in (Path, list[Path]) else "",
        )
        # A group's defaults are those of its own settings, and a secret's stays in the plugin.
        if default not in (dataclasses.MISSING, None, "", [], {}) and not dataclasses.is_dataclass(default):
            setting.default_value = json.dumps(default, default=_plain, ensure_ascii=False)
        settings.append(setting)
    return settings


def _plain(value: Any) -> Any:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, Secret):
        raise TypeError("a default must not hold a secret")
    return vars(value) if dataclasses.is_dataclass(value) else str(value)


def _type(hint: Any, name: str) -> pb.Type:
    own, _, optional = _unwrap(hint)
    origin, args = get_origin(own), get_args(own)
    if own in _FORMS:
        return pb.Type(form=_FORMS[own])
    if origin is Literal and all(isinstance(arg, str) for arg in args):
        return pb.Type(form=pb.Type.FORM_STRING)
    if origin is list:
        return pb.Type(form=pb.Type.FORM_LIST, item=_type(args[0], name))
    # Millrace checks the values of a mapping only if they are scalars.
    if origin is dict and args[0] is str and args[1] in _FORMS:
        return pb.Type(form=pb.Type.FORM_MAPPING, item=_type(args[1], name))
    if dataclasses.is_dataclass(own):
        return pb.Type(form=pb.Type.FORM_GROUP, settings=describe(own), optional=optional)
    raise TypeError(
        f"the setting {name} cannot be a {own}: use bool, int, float, str, Path, timedelta, Size, Secret, Any, "
        "a dict from str to one of those, a Literal of strings, a dataclass, or a list"
    )


def load(hint: Any, value: Any, where: str = "") -> Any:
    """Convert JSON that Millrace has found to fit the description."""
    own, _, _ = _unwrap(hint)
    origin, args = get_origin(own), get_args(own)
    inside = where + "." if where else ""
    if value is None:
        return None
    if own is timedelta:
        return timedelta(seconds=float(value.removesuffix("s")))
    if own in (float, Path, Secret):
        return own(value)
    if origin is Literal and value not in args:  # a description has no place for the choices of items
        raise Invalid(where, f"{json.dumps(value)} is not one of {', '.join(args)}")
    if origin is list:
        return [load(args[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if origin is dict:
        return {key: load(args[1], item, inside + key) for key, item in value.items()}
    if isinstance(own, type) and dataclasses.is_dataclass(own):
        given = [(field.name, hint) for field, hint in _hints(own) if value.get(field.name) is not None]
        return own(**{name: load(hint, value[name], inside + name) for name, hint in given})
    return value
