"""The source edits that cure a plan's hazards, each checked before anything is written."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from ordino.base.addresses import Target
from ordino.base.diagnostics import Diagnostic, Diagnostics, Severity, SourceFile
from ordino.engine.plan import check_moves
from ordino.hazards import Hazard, Review, edited_files, is_within, lost_children, new_losses
from ordino.language.config import Configuration, reloaded
from ordino.operations.fix.file_writer import FileFix

ReviewAgain = Callable[[Configuration, Diagnostics], Review | None]
_MOST_PASSES = 4


class _Edited(Struct, frozen=True):
    files: Mapping[str, SourceFile]
    review: Review | None
    """None where there is no way to plan again."""


class Fixer(Struct, frozen=True):
    first: Review
    review_again: ReviewAgain | None
    named: Sequence[Target] = ()
    """If any, only their hazards are cured, the doubtful ones too."""

    def fixes(self, diagnostics: Diagnostics) -> list[FileFix]:
        """With a way to plan again, it goes on until a second run would find nothing to do."""
        edited, refused = _Edited({}, self.first), list[tuple[Hazard, str]]()
        for _ in range(_MOST_PASSES):
            if edited.review is None:
                break
            earlier = edited
            edited, refused = self._pass(earlier, self._wanted(edited.review))
            if edited is earlier:
                break
        for hazard, why in refused:
            detail = (
                f"{'This edit is left out' if edited.files else 'Nothing was written'}. {why}\n\n"
                f"It was to cure {hazard.code} for {hazard.addresses[0]}. `ordino check` describes "
                "the cure, to be made by hand."
            )
            severity = Severity.WARNING if edited.files else Severity.ERROR
            diagnostics.add(Diagnostic("The fix does not hold", detail, hazard.source, severity))
        files = self.first.plan.configuration.files
        return [
            FileFix(name, files[name].text if name in files else "", file.text)
            for name, file in sorted(edited.files.items())
        ]

    def _wanted(self, review: Review) -> list[Hazard]:
        def is_wanted(hazard: Hazard) -> bool:
            if not self.named:
                return hazard.allowed is None and not hazard.is_doubtful
            return any(is_within(target, at) for target in self.named for at in hazard.addresses)

        return [hazard for hazard in review.hazards if hazard.edits and is_wanted(hazard)]

    def _pass(
        self, start: _Edited, hazards: list[Hazard]
    ) -> tuple[_Edited, list[tuple[Hazard, str]]]:
        """All edits are tried together, and a batch that does not hold is split."""
        best, accepted, refused = start, list[Hazard](), []
        batches = [hazards] if hazards else []
        while batches:
            batch = batches.pop()
            outcome = self._attempt(start, accepted + batch)
            if isinstance(outcome, _Edited):
                best, accepted = outcome, accepted + batch
            elif len(batch) == 1:
                refused.append((batch[0], outcome))
            else:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        return best, refused

    def _attempt(self, start: _Edited, hazards: list[Hazard]) -> _Edited | str:
        """The result of their edits, or what is wrong with it."""
        texts = edited_files(edit for hazard in hazards for edit in hazard.edits)
        files = {**start.files, **{f.name: SourceFile(f.name, text) for f, text in texts.items()}}
        problems, configuration, review = Diagnostics(), None, None
        with problems.catching():
            configuration = self._with_files(files)
            for root in configuration.roots.values() or [configuration]:
                check_moves(root)
        if configuration and self.review_again and not problems.errors:
            review = self.review_again(configuration, problems)
        faults = [f"{each.summary}: {each.detail}" for each in problems.errors]
        if review and start.review:
            faults += [each.summary for each in _unhelped(start.review, hazards, review)]
        if faults:
            return f"The edited configuration would fail. {' '.join(faults)}"
        # A trigger replaces what would otherwise be lost with no step.
        lost = lost_children(self.first.hazards)
        if review and (losses := new_losses(self.first.plan, review.plan, excused=lost)):
            return f"The plan would then also destroy or replace {losses[0].address}."
        return _Edited(files, review)

    def _with_files(self, edited: Mapping[str, SourceFile]) -> Configuration:
        texts = {name: file.text for name, file in edited.items()}
        return reloaded(self.first.plan.configuration, texts, foreign=self.review_again is None)


def _unhelped(earlier: Review, treated: list[Hazard], review: Review) -> list[Hazard]:
    """What stops planning, if the edits have brought it about, or were meant to cure it."""
    names = {(hazard.code, hazard.addresses) for hazard in treated}
    return [
        hazard
        for hazard in review.hazards
        if hazard.code.stops_planning
        if not earlier.plan.errored
        or ((hazard.code, hazard.addresses) in names and not hazard.edits)
    ]
