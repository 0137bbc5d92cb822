"""Builds the protocol's messages from plain values."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from ._feedback import Error, ErrorKind

M = TypeVar("M", bound=Message)


def build(kind: type[M], given: object) -> M:
    """A message from a mapping of its fields, in which `None` leaves a field out.

    A vector may be three numbers, a pose a `Pose`, and a value of an enumeration its last words,
    such as "dynamic".
    """
    if isinstance(given, kind):
        return given
    try:
        return kind(**_message(kind.DESCRIPTOR, given))
    except (TypeError, ValueError) as error:
        raise Error(f"in {kind.DESCRIPTOR.name}: {error}", ErrorKind.INVALID) from None


def _message(kind: Any, given: Any) -> Any:
    if isinstance(given, Message):
        return given
    if is_dataclass(given):
        given = {field.name: getattr(given, field.name) for field in fields(given)}
    elif kind.name == "Vector3" and not isinstance(given, Mapping):
        x, y, z = given
        return {"x": x, "y": y, "z": z}
    if not isinstance(given, Mapping) or not set(given) <= set(kind.fields_by_name):
        raise ValueError(f"{given!r} is no {kind.name}, which has {', '.join(kind.fields_by_name)}")
    present = ((kind.fields_by_name[name], it) for name, it in given.items() if it is not None)
    return {field.name: _field(field, value) for field, value in present}


def _field(field: FieldDescriptor, given: Any) -> Any:
    is_list = field.message_type is not None and not field.has_presence
    return [_value(field, it) for it in given] if is_list else _value(field, given)


def _value(field: FieldDescriptor, given: Any) -> Any:
    if field.message_type is not None:
        return _message(field.message_type, given)
    if field.enum_type is None or not isinstance(given, str):
        return given
    prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
    return prefix + given.upper().removeprefix(prefix)
