"""MLflow's server as an `mlflow.app` plug-in, whose pages open in the view for model training.

The UI takes its view from the browser's storage. No tag sets it, and the link to a run drops the
address's `workflowType`, so a new browser would show each run as a GenAI evaluation.
"""

from flask import Response, request
from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]

_DEFAULTS = b"""<head><script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""
"""The second keeps a chat panel from covering a quarter of the table."""


def _with_defaults(response: Response) -> Response:
    if request.path == "/" and response.status_code == 200:
        response.direct_passthrough = False
        response.set_data(response.get_data().replace(b"<head>", _DEFAULTS, 1))
    return response


pages.after_request(_with_defaults)
