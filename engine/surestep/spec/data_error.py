"""A fault in a data file's content."""

from surestep.errors import SurestepError
from surestep.position import Position


class DataError(SurestepError):
    def __init__(self, position: Position, reason: str, *, breaks_schema: bool = False) -> None:
        super().__init__(f"{position.file}:{position.line}: {reason}")
        self.position = position
        self.reason = reason
        self.breaks_schema = breaks_schema
