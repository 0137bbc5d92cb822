"""Hands the keys of `Scene.build` to the compiled module."""

import json
import os
from typing import Any


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a scene cannot hold {value!r}; give numbers, text, lists and mappings")


def dumps(keys: object) -> str:
    return json.dumps(keys, default=_plain, allow_nan=False)
