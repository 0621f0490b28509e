"""The text of one row of JSON Lines, or of one item of an array, as a value."""

import json

from surestep.rows.lines import Line, RowError, require_sound
from surestep.values import Json, NotJsonError, RepeatedKeyError, to_json, unique_members

_DECODER = json.JSONDecoder(object_pairs_hook=unique_members)


def parse_row(line: Line, is_a_line: bool) -> Json:
    require_sound(line.text)
    try:
        return to_json(_DECODER.decode(line.text.rstrip()))
    except json.JSONDecodeError as error:
        place = (
            f"column {error.colno}" if is_a_line else f"`{error.doc[error.pos :][:20].strip() or 'its end'}`"
        )
        raise RowError(f"The row is not JSON: {error.msg.removesuffix(' at')} at {place}.") from None
    except RepeatedKeyError as error:
        raise RowError(f"The row {error}.") from None
    except NotJsonError as error:
        raise RowError(f"The row is not JSON: {error.problem}.") from None
    except (ValueError, RecursionError):
        raise RowError("The row is nested too deeply, or has a number that is too long.") from None
