import base64
import os

import pytest

from surestep.adapters.models.attachments import resolve_attachment
from surestep.errors import ModelError
from surestep.model import Attachment
from surestep.spec.attachments import MAX_BYTES

PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe pixels"
ENCODED = base64.b64encode(PNG).decode()
URL = f"data:image/png;base64,{ENCODED}"


@pytest.fixture
def resolve(tmp_path, monkeypatch):
    """A workflow in flows/, with `files: [../inbox]`, run from the folder above both."""
    for name in ("flows/logo.png", "inbox/scan.png", "inbox-private/secret.png"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(PNG)
    monkeypatch.chdir(tmp_path)

    def resolve(source, from_data=True, files=("flows/../inbox",)):
        folders = [tmp_path / name for name in files]
        try:
            return resolve_attachment(Attachment(str(source), from_data), tmp_path / "flows", folders).source
        except ModelError as error:
            assert error.kind == "attachment"
            return str(error)

    return resolve


@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (PNG, "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"GIF89a", "image/gif"),
        (b"RIFF\n\0\0\0WEBP", "image/webp"),
        (b"\xef\xbb\xbf\r\n%PDF-1.7", "application/pdf"),
    ],
)
def test_the_content_decides_the_type(resolve, tmp_path, content, media_type):
    (tmp_path / "inbox/File 1.TXT").write_bytes(content)
    assert resolve("File 1.TXT") == f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def test_a_constant_path_is_relative_to_the_workflow_and_needs_no_files(resolve):
    assert resolve("logo.png", from_data=False, files=()) == URL
    assert "is not a file" in resolve("inbox/scan.png", from_data=False)


def test_a_path_from_data_may_start_from_any_of_three_folders(resolve, tmp_path):
    for source in ("scan.png", "../inbox/scan.png", "inbox/scan.png", tmp_path / "inbox/scan.png"):
        assert resolve(source) == URL
    assert "under `files`" in resolve("scan.png", files=())


def test_a_path_that_means_two_files_is_refused(resolve):
    os.link("inbox/scan.png", "inbox/logo.png")
    assert resolve("logo.png") == URL
    assert "2 different files" in resolve("logo.png", files=("inbox", "flows"))


def test_outside_of_files_present_and_absent_look_the_same(resolve, tmp_path):
    os.symlink("../inbox-private/secret.png", "inbox/link.png")
    os.symlink("../inbox-private", "inbox/door")
    os.symlink("loop", "inbox/loop")
    os.mkfifo("inbox/pipe")
    sources = ["../inbox-private/secret.png", "../inbox-private/absent.png", "link.png", "door/secret.png"]
    sources += ["door/../flows/logo.png", "loop/../link.png", "logo.png", "pipe", "", "a\0b", "x" * 5000]
    for source in [*sources, tmp_path / "inbox-private/secret.png"]:
        assert resolve(source).endswith(" is not a file in a folder under `files`."), source


@pytest.mark.parametrize(
    "source",
    [
        f"DATA:application/pdf;name=a.pdf;BASE64,{ENCODED}",
        f"data:;base64,{ENCODED[:8]}\r\n{ENCODED[8:].rstrip('=')}",
        f"data:image/png;base64,{base64.urlsafe_b64encode(PNG).decode()}",
    ],
)
def test_data_urls_are_put_in_one_form(resolve, source):
    assert resolve(source, files=()) == URL


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("data:image/png,raw", "must start like"),
        ("data:image/png;base64,é!", "not valid base64"),
        ("data:image/png;base64,", "is not a PNG"),
        ("data:image/png;base64,PHN2Zz4=", "is not a PNG"),
        ("https://files.example/a.png", "other URLs are not fetched"),
        ("file:///a.png", "other URLs are not fetched"),
    ],
)
def test_other_urls_are_refused(resolve, source, message):
    assert message in resolve(source)


def test_the_size_limit(resolve):
    os.truncate("inbox/scan.png", MAX_BYTES)
    assert resolve("scan.png").startswith("data:image/png")
    os.truncate("inbox/scan.png", 100 * MAX_BYTES)
    assert "limit of 20 MB" in resolve("scan.png")
    assert "limit of 20 MB" in resolve("data:;base64," + "A" * 2 * MAX_BYTES)
