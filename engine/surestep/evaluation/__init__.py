"""Models measured against labelled rows."""

from surestep.evaluation.results import (
    VALIDITIES,
    BadRow,
    Columns,
    Evaluation,
    Miss,
    RepairCause,
    Share,
    Trial,
    WrongRow,
)

__all__ = [
    "VALIDITIES",
    "BadRow",
    "Columns",
    "Evaluation",
    "Miss",
    "RepairCause",
    "Share",
    "Trial",
    "WrongRow",
]
