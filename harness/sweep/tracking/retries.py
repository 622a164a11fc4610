"""Repeats a call to the store that failed for a passing reason."""

import functools
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")

_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 8, 8)
"""Seconds. A server that asks us to slow down gets them all, and any other fault the first few."""
_AFTER_OTHER_FAULTS = 4
# MLflow reports a status in the text of an error, as urllib3 or as its own client words it.
_ASKS_TO_SLOW_DOWN = re.compile(r"(too many|error code) (429|503)\b|\b429 Client|\b503 Server")


def retried(call: Callable[[], Value], is_repeatable: bool = True) -> Value:
    """A call that is not repeatable is sent again only if the store surely did not act on it."""
    for tries, pause in enumerate(_PAUSES):
        try:
            return call()
        except Exception as error:  # from MLflow, HTTP or a database's driver
            status = _status(error)
            is_refused = status in (429, 503) or _ASKS_TO_SLOW_DOWN.search(str(error))
            may_pass = is_repeatable and status >= 500 and tries < _AFTER_OTHER_FAULTS
            if not (is_refused or may_pass):
                raise
        time.sleep(pause)
    return call()


def _status(error: Exception) -> int:
    """The HTTP status, with 500 for a lost connection, and 400 for a fault of this machine's."""
    from mlflow.exceptions import MlflowException
    from requests import RequestException

    if isinstance(error, MlflowException):
        return error.get_http_status_code()
    if isinstance(error, RequestException):
        return 500 if error.response is None else error.response.status_code
    return 400


class Retrying:
    """An `MlflowClient`, or an artifact repository, whose every method is retried."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._client, name)
        if not callable(method):
            return method
        is_repeatable = not name.startswith("create_")
        return lambda *args, **named: retried(
            functools.partial(method, *args, **named), is_repeatable
        )
