"""The target words that a neural decoder should consider for each source word."""

from pathlib import Path

import attrs

from phraseloom.plugins.formats.entries import PROBABILITY, Entries, likeliest, write_lines
from phraseloom.plugins.formats.hooks import Format

_ROW = rf"\S+ \S+ {PROBABILITY}"


@attrs.frozen(kw_only=True)
class Shortlist(Format):
    """A text shortlist for Marian, with spaces between target, source and p(target|source).

    Align text that is split into the neural model's own tokens.

    threshold: The least probability of a translation.
    translations: The most for each source word.
    """

    threshold: float = attrs.field(default=0.0, validator=[attrs.validators.ge(0), attrs.validators.le(1)])
    translations: int = attrs.field(default=100, validator=attrs.validators.ge(1))

    def export(self, folder: Path, destination: Path) -> None:
        entries = Entries.load(folder)
        forward = entries.lexicon.forward
        kept = likeliest(entries.lexicon.source, forward, self.threshold, self.translations)
        lines = (
            f"{target} {source} {probability}"
            for source, target, probability in entries.rows(kept, forward)
            if " " not in source + target
        )
        write_lines(lines, destination, _ROW)
