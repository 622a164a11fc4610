"""Keeps passwords and tokens out of everything that is saved or printed.

A secret is recognised where it enters: by its key's name, by its place in a URI, or because it
comes from the environment. From then on its value is masked wherever it turns up.
"""

import functools
import json
import os
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import quote, unquote

from harness.sweep.columns import NUMBER

HIDDEN = "***"
CREDENTIALS = (
    *("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "DATABRICKS_TOKEN"),
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PGPASSWORD", "MYSQL_PWD"),
)
"""The variables that a client of a store may show to it."""

_NAME = (
    r"(?:pass(?:word|wd|phrase)s?|pwd|token|secrets?|credentials?|(?<![a-z])auth(?:orization)?"
    r"|(?:api|access|secret|private|account|auth|licen[cs]e|encryption|signing)[_-]?keys?)"
)
"""How the name of a secret ends."""
_REFERENCE = r"\$\{(?:oc\.env:)?[\w.]+\}"
"""It says where a secret is, and a command that is run again needs it."""
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_NO_PORT = r"(?!(?:(?<=http)|(?<=https))://[^\s:/@]*:\d+[/?#])"
_PLACES = [
    re.compile(rf"({before})(?!{_REFERENCE})({secret})", re.IGNORECASE)
    for before, secret in (
        (rf"{_NO_PORT}://[^\s:/@]*:", r"\S+(?=@)"),  # scheme://user:PASSWORD@host
        (r"https?://", r"[^\s:/@]+(?=@)"),  # https://TOKEN@host
        (r"[?&](?:[\w-]*signature|sig|key)=", r"[^\s&'\"]+"),  # https://host?sig=SIGNATURE
        (r"authorization: *(?:bearer|basic|token) +", r"[^\s'\",\]]+"),  # a header
        (rf"{_NAME}=", rf"{_QUOTED}|[^\s&'\"]+"),  # password=PASSWORD
        (
            rf"[{{,]\s*['\"]?[\w-]*{_NAME}['\"]?\s*:\s*+",
            rf"{_QUOTED}|\[[^]]*]|\{{[^}}]*}}|[^,}}\]]+",
        ),
    )
]
_NO_SECRETS = ("", "null", "none", "true", "false", "0", "1", "???", "[]", "{}", HIDDEN)
_SETTINGS = ("tracking.", "cluster.")
"""Settings that are read back. A password that equals its experiment's name must not change it."""
_SHORTEST = 6
"""A shorter secret is masked only under its name, since its letters occur in ordinary text."""
_SHORTEST_WITHIN_A_WORD = 12
_known: set[str] = set()
_declared: set[str] = set()


def keep_secret(value: Any) -> None:
    """From now on, mask this value, or each one within it."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            keep_secret(item)
    elif isinstance(value, str | int) and len(str(value)) >= _SHORTEST and _is_secret(str(value)):
        _known.add(str(value))


def declare_secret(name: str) -> None:
    """From now on, take this for the name of a secret."""
    _declared.add(name)
    names_a_secret.cache_clear()


def notice_environment() -> None:
    keep_secret([os.environ.get(name) for name in (*CREDENTIALS, "RAY_AUTH_TOKEN")])


def notice(key: object, value: Any) -> None:
    """Keep secret what a key's value holds under a secret's name, or at its place in a text."""
    if names_a_secret(key):
        keep_secret(value)
    elif isinstance(value, dict):
        for name, item in value.items():
            notice(name, item)
    elif isinstance(value, list | tuple):
        for item in value:
            notice(key, item)
    elif isinstance(value, str):
        keep_secret(_secrets_at_places(value))


def known_within(value: object) -> tuple[str, ...]:
    """The secrets that its `repr` holds."""
    text = repr(value) if _known else ""
    return tuple(secret for secret in _known if any(each in text for each in _spellings(secret)))


def redact(text: str) -> str:
    """For a message."""
    notice_environment()
    return _without_values(redact_uri(text))


def redact_uri(uri: str) -> str:
    """By place alone, so that it stays the same address whatever else is secret."""
    for place in _PLACES:
        uri = place.sub(_hidden, uri)
    return uri


def redact_argument(argument: str) -> str:
    """For one `key=value` of a command, whose value may hold any character."""
    key, _, text = argument.partition("=")
    if names_a_secret(key.strip()) and _is_secret(text):
        return f"{key}={HIDDEN}"
    return redact_uri(argument) if key.startswith(_SETTINGS) else redact(argument)


def masked(value: Any, spared: Collection[str] = ()) -> Any:
    """For plain data, such as results. The digits within a number are no secret's."""
    if not _known:
        return value
    if isinstance(value, list):
        return [item if type(item) is float else masked(item, spared) for item in value]
    if isinstance(value, dict):
        return masked_names({key: masked(item, spared) for key, item in value.items()}, spared)
    if not isinstance(value, str) or value in spared:
        return value
    return _without_values(value) if value in _known or not NUMBER.fullmatch(value) else value


def masked_names(values: dict[str, Any], spared: Collection[str] = ()) -> dict[str, Any]:
    """Names that would become equal get further stars, so that no value is lost."""
    renamed: dict[str, Any] = {}
    for name, value in values.items():
        shown = masked(name, spared)
        while shown in renamed:
            shown += "*"
        renamed[shown] = value
    return renamed


def masked_under(key: object, value: Any) -> Any:
    """For the plain value of a key or a setting, which its name or its form may mark as secret."""
    if names_a_secret(key) and _is_secret(str(value)):
        return HIDDEN
    if isinstance(value, dict):
        return masked_names({name: masked_under(name, item) for name, item in value.items()})
    if isinstance(value, list):
        return [masked_under(key, item) for item in value]
    if isinstance(value, str) and _secrets_at_places(value):
        return masked(redact_uri(value))
    return masked(value)


@functools.cache
def names_a_secret(key: object) -> bool:
    """Also for a part of one, as `credentials.0` is."""
    parts = str(key).split(".")
    return any(part in _declared or re.search(f"{_NAME}$", part, re.IGNORECASE) for part in parts)


def _is_secret(text: str) -> bool:
    is_reference = re.fullmatch(_REFERENCE, text.strip("'\""))
    return not is_reference and text.strip().lower() not in _NO_SECRETS


def _hidden(found: re.Match[str]) -> str:
    return found[1] + HIDDEN if _is_secret(found[2]) else found[0]


@functools.lru_cache(1024)
def _secrets_at_places(text: str) -> list[str]:
    return [found[2].strip(" '\"") for place in _PLACES for found in place.finditer(text)]


def _without_values(text: str) -> str:
    return _pattern(len(_known)).sub(HIDDEN, text) if _known else text


@functools.lru_cache(1)
def _pattern(count: int) -> re.Pattern[str]:
    """It finds the known secrets, of which there are `count`."""
    spellings = {each for secret in _known for each in _spellings(secret)}
    choices = [
        re.escape(each)
        if len(each) >= _SHORTEST_WITHIN_A_WORD
        else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile("|".join(choices))


@functools.cache
def _spellings(secret: str) -> set[str]:
    """As it is, as Python and JSON show it, and as a URI holds it or means it."""
    encoded = secret.encode(errors="replace")
    quoted = (
        repr(secret),
        repr(encoded)[1:],
        json.dumps(secret),
        json.dumps(secret, ensure_ascii=False),
    )
    return {secret, quote(encoded, safe=""), unquote(secret), *(each[1:-1] for each in quoted)}
