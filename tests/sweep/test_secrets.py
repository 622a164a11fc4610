"""No secret is saved or printed, and credentials go only where their owner sent them."""

import contextlib
import http.server
import json
import shlex
import sqlite3
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.sweep import redaction
from harness.sweep.errors import InputError
from harness.sweep.folder.files import Folder
from harness.sweep.redaction import keep_secret, masked, redact, redact_argument
from harness.sweep.tracking import trust

LOGIN = """
import json
from typing import Literal
from pydantic import SecretStr
from harness.parameters import Added
from harness.sweep.protocol import Task

class Login(Task):
    client: dict
    secret_key: str
    note: str
    pin: SecretStr
    signature: str
    style: Literal["upright", "slanted"]
    fails: bool
    spare_token: Added[str] = "s3cret-of-the-class"

    def run(self):
        said = f"{self.client} {self.secret_key} {self.note} {self.pin.get_secret_value()}"
        if self.fails:
            raise ConnectionError(f"{said} {json.dumps(self.note)} {self.note.encode()}")
        yield {"echo": said, self.note: {self.note: 1}, "length": len(self.pin)}

    def violation(self, row):
        return row["echo"]
"""
NAMED = """
from harness.sweep.protocol import Artifact, Task

class Named(Task):
    word: str

    def run(self):
        yield {"status": self.word, "file": Artifact(f"{self.word}.txt", b"content")}
"""


@pytest.fixture(autouse=True)
def no_known_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_known", set())
    monkeypatch.setattr(redaction, "_declared", set())
    redaction._pattern.cache_clear()
    yield
    redaction._pattern.cache_clear()


def test_secrets_are_in_no_file_run_or_message_and_harmless_keys_stay(tracked_desk):
    desk = tracked_desk
    (desk.plugins / "login.py").write_text(LOGIN)
    (desk.plugins / "task/login.yaml").write_text("_target_: login.Login")
    secret = ["client={user:ann,password:s3cret-1,more:[{api_key:'s3cret 2,}'}]}"]
    secret += ["secret_key=s3cret-3", "pin=s3cret-4,s3cret-longer"]
    harmless = ["note=at ${oc.env:LAB_LOGIN}", "style=${oc.env:STYLE}", "signature=ab"]
    environment = {"LAB_LOGIN": 's3cret-"é"\n' * 100, "STYLE": "slanted"}
    words = ["task=login", *secret, *harmless, "tracking.enabled=true"]
    output = desk.sweep(*words, "fails=false,true", code=1, **environment)
    output += desk.sweep(*words, "fails=s3cret-3", code=2, **environment)
    output += desk.finish(desk.start("report", "out", "--config-dir", "plugins"))
    assert "s3cret" not in output
    files = (file for file in desk.path.rglob("*") if file.is_file())
    leaks = [file for file in files if b"s3cret" in file.read_bytes()]
    assert [file for file in leaks if not file.is_relative_to(desk.plugins)] == []
    assert [row["length"] for row in desk.rows()] == ["8", "", "13", ""]
    row = desk.rows()[0]
    assert (row["signature"], row["style"], row["note"]) == ("ab", "slanted", "at ***")
    assert json.loads(row["client"])["user"] == "ann"
    command = Folder(desk.out).manifest()["invocations"][0]["command"]
    assert {*harmless} < {*shlex.split(command)}


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("uri=postgresql://ann:p@ss/w@db:5432/x", "uri=postgresql://ann:***@db:5432/x"),
        ("uri=https://abc123@host/path", "uri=https://***@host/path"),
        ("uri=db?sslmode=on&password=hunter2&a=1", "uri=db?sslmode=on&password=***&a=1"),
        ("uri=https://h/f?X-Amz-Signature=ab&a=1", "uri=https://h/f?X-Amz-Signature=***&a=1"),
        ("measure.api_key=a b&c", "measure.api_key=***"),
        ("client={user:ann, accessToken: ab}", "client={user:ann, accessToken: ***}"),
        ("client={credentials:{a:1,b:2},n:3}", "client={credentials:***,n:3}"),
        ("h=['Authorization: Bearer abc']", "h=['Authorization: Bearer ***']"),
        ("password=${oc.env:NAME,fallback}", "password=***"),
        *[
            (harmless, harmless)
            for harmless in (
                *("uri=http://127.0.0.1:5000", "signature=ab", "max_tokens=5", "author=ann"),
                *("page=https://example.org:8080/a?to=ann@example.org", "client={use_auth:1}"),
                *("password=${oc.env:NAME}", "client={token:${oc.env:NAME}}", "token=null"),
            )
        ],
    ],
)
def test_an_argument_loses_its_secret_alone(argument, expected):
    assert redact_argument(argument) == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="*"), max_size=12))
def test_a_known_secret_is_masked_however_python_shows_it(ending):
    keep_secret(secret := f"sesame{ending}")
    assert "sesame" not in redact(f"refused: {secret} in {[secret]}")


def test_a_secret_of_digits_changes_no_number():
    keep_secret(123456)
    assert masked(["0.123456", 123456, "pin 123456"]) == ["0.123456", 123456, "pin ***"]


def test_masking_leaves_what_is_read_back_as_it_is(tracked_desk):
    desk = tracked_desk
    (desk.plugins / "named.py").write_text(NAMED)
    (desk.plugins / "task/named.yaml").write_text("_target_: named.Named")
    environment = {"WORD": "unresolved", "MLFLOW_TRACKING_PASSWORD": "benchmark"}
    desk.sweep("task=named", "word=${oc.env:WORD}", "tracking.experiment=benchmark", **environment)
    (row,) = desk.rows()
    assert (row["word"], row["status"]) == ("***", "unresolved")
    assert (desk.out / row["file"]).read_text() == "content"
    assert Folder(desk.out).experiment() == "benchmark"


@contextlib.contextmanager
def listening():
    """A server's address, and the `Authorization` of each request to it."""
    heard = []

    class Listener(http.server.BaseHTTPRequestHandler):
        def answer(self):
            heard.append(self.headers.get("Authorization"))
            self.send_error(404)

        do_GET = do_POST = do_PUT = answer

    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def test_a_server_that_only_a_folder_names_hears_nothing(tracked_desk):
    desk, token = tracked_desk, {"MLFLOW_TRACKING_TOKEN": "my-own-token"}
    desk.sweep("task=trouble", "tracking.enabled=true")
    folder = Folder(desk.out)
    with listening() as (uri, heard):
        with contextlib.closing(sqlite3.connect(desk.path / "mlflow.db")) as store, store:
            store.execute("UPDATE runs SET artifact_uri = ?", (f"{uri}/api/2.0/mlflow-artifacts",))
        run_id = folder.runs()["parent"]
        for process in (
            desk.start("compare", run_id, run_id, **token),
            desk.start("upload", "out", **token),
        ):
            assert "keeps files on a server that you have not named" in desk.finish(process, 2)
        folder.write_json("runs.json", folder.runs() | {"uri": uri})
        assert f"add tracking.uri={uri}" in desk.finish(desk.start("report", "out", **token))
        assert f"add tracking.uri={uri}" in desk.finish(desk.start("upload", "out", **token), 2)
        assert heard == []
        desk.finish(desk.start("report", "out", f"tracking.uri={uri}", **token))
        assert {*heard} == {"Bearer my-own-token"}


def test_a_named_server_is_remembered_with_its_credentials(tmp_path, monkeypatch):
    folder, uri = Folder(tmp_path), "https://mlflow.invalid"
    folder.write_json("runs.json", {"uri": uri, "parent": "0" * 32})
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "for-this-server")
    trust.remember(uri)
    assert trust.store_of(folder) == uri
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "for-another-server")
    with pytest.raises(InputError, match="other credentials"):
        trust.store_of(folder)


def test_a_store_whose_password_was_not_saved_must_be_named(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    folder.write_json("runs.json", {"uri": "postgresql://ann:***@db/x", "parent": "0" * 32})
    with pytest.raises(InputError, match="password of its store was not saved"):
        trust.store_of(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql://ann:sesame@db/x")
    assert trust.store_of(folder) == "postgresql://ann:sesame@db/x"
