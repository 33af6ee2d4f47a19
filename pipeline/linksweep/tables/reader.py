"""Reads the tables of a results folder as DataFrames."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, RunError
from ..execution.measures import MEASURES
from ..labels import Row
from ..standings import Standings
from ..storage.folder import Folder, refuse_newer
from .writer import METADATA, write_tables

_TABLES = ("summary", "best", "comparisons", *(measure.table for measure in MEASURES.values()))


class ResultTables:
    """Those of the sweep that was last run in a folder, as attributes read on first use.

    While that run goes on, or if it was killed, they are made from the rows stored so far.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._folder, self._tables = Folder(self.path), self.path
        self._is_snapshot = (
            self._folder.store.is_dir() and not self._folder.manifest().tables_are_current
        )
        if self._is_snapshot:
            self._scratch = tempfile.TemporaryDirectory(prefix="linksweep-")
            self._tables = Path(self._scratch.name)
            self._snapshot(with_repetitions=False)
        try:
            tags = pq.read_schema(self._tables / "summary.parquet").metadata or {}
            self.about: dict[str, Any] = json.loads(tags[METADATA])
        except (OSError, KeyError, pa.ArrowException):
            raise InputError(f"{self.path}: holds no readable results of linksweep") from None
        refuse_newer(self.path, self.about["format_version"])

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in _TABLES:
            raise AttributeError(f"there is no {name!r}; the tables are {', '.join(_TABLES)}")
        vars(self)[name] = table = self.table(name)
        return table

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_TABLES]

    def table(
        self, name: str, columns: list[str] | None = None, point: "Row | None" = None
    ) -> pd.DataFrame:
        """Given a `point`, a row of the summary, only its rows are read."""
        path = self._tables / f"{name}.parquet"
        if self._is_snapshot and not path.exists():
            self._snapshot(with_repetitions=True)
        if not path.exists():
            raise InputError(f"{self.path}: this sweep has no table of {name}")
        own = None if point is None else [(key, "==", point[key]) for key in ("series", "point")]
        return pd.read_parquet(path, columns=columns, filters=own)

    def _snapshot(self, with_repetitions: bool) -> None:
        for last_try in (False, False, True):
            try:
                return write_tables(Standings.of(self._folder), self._tables, with_repetitions)
            except (OSError, pa.ArrowException, RunError) as error:  # the run may be merging parts
                if last_try:
                    raise RunError(f"{self.path}: its rows cannot be read: {error}") from None
