"""Keeps passwords and tokens out of everything that is saved or printed."""

import functools
import os
import re

HIDDEN = "***"
_SECRET_NAME = r"(?:password|passwd|pwd|token|secret|api_?key|access_?key|signature|credentials?)"
_PATTERNS = (
    re.compile(r"(://[^\s:/@]*:)\S+(?=@)"),  # scheme://user:PASSWORD@host
    re.compile(r"(https?://)[^\s:/@]+(?=@)"),  # https://TOKEN@host
    re.compile(rf"((?:{_SECRET_NAME}|[?&](?:sig|key|auth))=)[^\s&'\"]+", re.IGNORECASE),
)
_VARIABLES = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "PGPASSWORD", "RAY_AUTH_TOKEN")


def redact(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\g<1>{HIDDEN}", text)
    for variable in _VARIABLES:
        # Replacing a very short secret would garble ordinary words, and so reveal it.
        if len(secret := os.environ.get(variable, "")) >= 6:
            text = text.replace(secret, HIDDEN)
    return text


@functools.cache
def names_a_secret(key: object) -> bool:
    return re.search(f"{_SECRET_NAME}$", str(key), re.IGNORECASE) is not None
