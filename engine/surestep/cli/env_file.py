"""The `.env` file of the current folder."""

import io
import os
import re

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from surestep.cli.console import warn
from surestep.errors import UsageError
from surestep.text_files import MAX_FILE_BYTES, UnreadableError, decode_text

_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")


def load_env_file() -> None:
    """Sets the variables that are not set yet. `load_dotenv` would expand `${X}` even in single quotes."""
    if os.environ.get("PYTHON_DOTENV_DISABLED", "").lower() in ("1", "true", "t", "yes", "y"):
        return
    values: dict[str, str] = {}
    for key, value, original, is_faulty in parse_stream(io.StringIO(_read())):
        if is_faulty or (key and value is None):
            text = original.string
            line = original.line + text.removesuffix(text.lstrip()).count("\n")
            warn(f".env:{line}: The line is not NAME=VALUE, or a quote is not closed. It is left out.")
        elif key and value is not None:
            if not _SINGLE_QUOTED.match(original.string):
                value = "".join(part.resolve(values | os.environ) for part in parse_variables(value))
            values[key] = value
    for key, value in values.items():
        # The file's own bytes, which a locale that is not UTF-8 could not otherwise hold.
        os.environ.setdefault(key, os.fsdecode(value.encode(errors="surrogateescape")))


def _read() -> str:
    try:
        # Not `read_text`: a password manager may serve the file as a pipe.
        with open(".env", "rb") as file:
            text = decode_text(file.read(MAX_FILE_BYTES + 1))
    except (FileNotFoundError, IsADirectoryError):
        return ""
    except OSError as error:
        raise UsageError(f".env can't be read: {error.strerror}.") from None
    except UnreadableError as error:
        raise UsageError(f".env:{error.line}: The file {error.reason}") from None
    if "\0" in text:
        raise UsageError(".env is not UTF-8 text. Save it as UTF-8.")
    return text
