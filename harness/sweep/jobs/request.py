"""What a job's driver is told, as JSON: the head may have another version of Python."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from harness.sweep.cell import Cell, Choice, DataFile
from harness.sweep.clusters import Job
from harness.sweep.config.settings import Settings
from harness.sweep.fingerprint import Fingerprint
from harness.sweep.plan import Plan

PACKAGE, FILE = "carleman_request", "request.json.gz"
MARKER, ARCHIVE, KEPT = ".job", "folder.zip", "The results are kept on "


@dataclasses.dataclass(frozen=True)
class JobRequest:
    plan: Plan
    fresh: bool
    out: Path
    key: str
    """Names this `out` of this machine. The head shares its disk if it finds the key in `out`."""

    def to_json(self) -> bytes:
        return json.dumps(_encoded(self)).encode()

    @classmethod
    def from_json(cls, text: bytes) -> "JobRequest":
        return json.loads(text, object_hook=_decoded)


_CLASSES = {each.__name__: each for each in (JobRequest, Plan, Fingerprint, Cell, Choice, DataFile)}


def _encoded(value: Any) -> Any:
    """Whatever JSON has no type for becomes `{kind: content}`."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [*map(_encoded, value)]
    if type(value) in _CLASSES.values():
        fields = (getattr(value, field.name) for field in dataclasses.fields(value))
        return {type(value).__name__: [*map(_encoded, fields)]}
    if isinstance(value, dict):
        return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [*map(_encoded, value)]}
    if isinstance(value, Path):
        return {"path": str(value)}
    if isinstance(value, Settings):
        return {"settings": value.model_dump_json(serialize_as_any=True)}
    return _encoded(to_jsonable_python(value))  # such as a date, which its model reads back


def _decoded(tagged: dict[str, Any]) -> Any:
    ((kind, content),) = tagged.items()
    if kind in _CLASSES:
        return _CLASSES[kind](*content)
    if kind == "settings":
        values = json.loads(content)
        cluster = {name: values["cluster"][name] for name in Job.model_fields}
        return Settings.model_validate(values | {"cluster": Job(**cluster)})
    return {"dict": dict, "tuple": tuple, "path": Path}[kind](content)
