"""The state of a sweep: its contests, played as far as the stored rows allow."""

from collections.abc import Iterator
from pathlib import Path

from .contest import Contest, by_contest
from .ledger import Ledger, Request
from .storage.folder import Folder
from .storage.parts import Parts
from .sweep.point import Plan


class Standings:
    def __init__(self, plan: Plan, store: Path, errors: dict[str, str]) -> None:
        self.plan, self.errors, self.ledger = plan, errors, Ledger()
        measures = dict.fromkeys(point.settings["measure"] for point in plan.points)
        self.parts = {measure: Parts(store, measure) for measure in measures}
        self.contests = self._new_contests()

    @classmethod
    def of(cls, folder: Folder) -> "Standings":
        """As they are on the disk, also while a run is adding to it."""
        standings = cls(folder.plan(), folder.store, folder.manifest().errors)
        standings.load()
        next(standings.rounds(), None)
        return standings

    def load(self) -> None:
        keys = {trial.key for point in self.plan.points for trial in point.trials}
        for measure, parts in self.parts.items():
            self.ledger.load(parts, measure, keys)

    def rounds(self) -> Iterator[list[Request]]:
        """The requests that the ledger cannot answer. Meet them before asking for the next.

        After a point fails, the contests start again without it, as they would in a later reading.
        """
        failures = len(self.errors)
        playing = [contest.rounds() for contest in self.contests]
        while playing:
            if len(self.errors) > failures:
                failures = len(self.errors)
                self.contests = self._new_contests()
                playing = [contest.rounds() for contest in self.contests]
            waiting = [
                (rounds, next(filter(None, map(self._unmet, rounds)), None)) for rounds in playing
            ]
            playing = [rounds for rounds, requests in waiting if requests]
            if playing:
                yield [request for _, requests in waiting for request in requests or ()]

    def _new_contests(self) -> list[Contest]:
        return [Contest(group, self.ledger, self.errors) for group in by_contest(self.plan.points)]

    def _unmet(self, requests: list[Request]) -> list[Request]:
        return [
            request
            for request in requests
            if any(any(self.ledger.missing(trial.key, request)) for trial in request.point.trials)
        ]
