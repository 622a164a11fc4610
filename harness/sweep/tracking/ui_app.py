"""MLflow's server as an `mlflow.app` plug-in, whose pages start with the script `ui_start.js`."""

from pathlib import Path

from flask import Response, request
from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]

_START = b"<head><script>%s</script>" % Path(__file__).with_name("ui_start.js").read_bytes()


def _with_script(response: Response) -> Response:
    if request.path == "/" and response.status_code == 200:
        response.direct_passthrough = False
        response.set_data(response.get_data().replace(b"<head>", _START, 1))
    return response


pages.after_request(_with_script)
