"""A dictionary of words, with probabilities in both directions."""

from pathlib import Path

import attrs

from phraseloom.plugins.formats.entries import PROBABILITY, Entries, likeliest, write_lines
from phraseloom.plugins.formats.hooks import Format

_ROW = rf"[^\t]+\t[^\t]+\t{PROBABILITY}\t{PROBABILITY}"


@attrs.frozen(kw_only=True)
class Lexicon(Format):
    """A two-way dictionary, with tabs between source, target, p(target|source) and p(source|target).

    Every word of either language picks its likeliest translations, and a pair is listed if one of its words
    picks the other. Words have no segmenter's marks.

    threshold: The least probability of a translation that a word picks.
    translations: The most that a word picks.
    """

    threshold: float = attrs.field(default=0.05, validator=[attrs.validators.ge(0), attrs.validators.le(1)])
    translations: int = attrs.field(default=10, validator=attrs.validators.ge(1))

    def export(self, folder: Path, destination: Path) -> None:
        entries = Entries.load(folder)
        lexicon = entries.lexicon
        forward, reverse = lexicon.forward, lexicon.reverse
        kept = likeliest(lexicon.source, forward, self.threshold, self.translations)
        kept |= likeliest(lexicon.target, reverse, self.threshold, self.translations)
        write_lines(map("\t".join, entries.rows(kept, forward, reverse)), destination, _ROW)
