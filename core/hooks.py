"""The hook specs: every kind of plugin, and what phraseloom asks of each.

A plugin is an attrs class that derives from one kind. Its fields are its options and its docstring is its
help. It holds no data: what it learns in `train` is saved with the model and handed back as `learned`.

To declare a kind of your own, derive from `Plugin`, set `kind`, and mark its methods with `@hookspec`.
The plugin that calls them lists that kind in `uses`, and finds its plugins with `Training.plugins_of`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import attrs
import pluggy

if TYPE_CHECKING:
    from numpy.random import Generator

    from phraseloom.arrays import Array
    from phraseloom.batch import Batch, Proposals
    from phraseloom.candidates import Candidates
    from phraseloom.consistency import Outline
    from phraseloom.corpus import Corpus
    from phraseloom.derivations import Derivations
    from phraseloom.links import Alignment, Links
    from phraseloom.marks import Marked
    from phraseloom.scoring import Scoring
    from phraseloom.steps import Steps
    from phraseloom.table import Occurrences, PhraseTable
    from phraseloom.text import Text
    from phraseloom.training import Training
    from phraseloom.trees import Trees
    from phraseloom.workers import Workers

hookspec = pluggy.HookspecMarker("phraseloom")

Learned: TypeAlias = dict[str, Any]
"""What a plugin learned. Values are arrays, numbers, strings, lists of numbers or strings, `Vocabulary`,
`Ragged`, `Text`, `Links`, `PhraseTable`, and dictionaries of these. Arrays may come back memory-mapped."""


class Plugin(ABC):
    """What all kinds share."""

    kind: ClassVar[str]
    single: ClassVar[bool] = False
    """Whether a pipeline holds at most one plugin of this kind."""
    needs: ClassVar[tuple[str, ...]] = ()
    """What another plugin must provide, such as "word links". Checked before any work starts."""
    provides: ClassVar[tuple[str, ...]] = ()
    uses: ClassVar[tuple[type[Plugin], ...]] = ()
    """The kinds of plugin that this one calls. Their options become part of its key in the cache."""
    adjustable: ClassVar[tuple[str, ...]] = ()
    """Options that don't affect what the plugin learns, so that a trained model can change them."""

    def check(self, plugins: Mapping[str, Plugin]) -> None:
        """Raise `PipelineError` if it can't work with a pipeline's plugins. Called before any work starts."""

    @hookspec
    def check_learned(self, learned: Learned, outline: Outline) -> None:
        """Raise, as `require` and `check_array` do, if saved arrays would lead a kernel out of bounds.

        An aligner, an extractor, a feature and each side of a segmenter are asked when a model is saved or
        loaded, but only once for a large one. A plugin that keeps what others learned asks those.
        """


def implements(plugin: Plugin, hook: str) -> bool:
    """Whether a plugin has a hook of its own, and not just what its kind does by default."""
    return hasattr(plugin, hook) and getattr(plugin, hook).__module__ != __name__


# Preparing the text


class Parser(Plugin):
    """Parses source text that comes without trees. Its words are the units, with no segmenter."""

    kind = "parser"
    single = True
    provides: ClassVar[tuple[str, ...]] = ("source trees",)

    @hookspec
    @abstractmethod
    def parse(self, lines: Sequence[str]) -> Trees:
        """One tree for each line, which is empty for a blank one."""


class Segmenter(Plugin):
    """Turns words, which are what whitespace separates, into the units of translation and back.

    Several form a chain, which is joined in reverse. Each side of the corpus is trained by itself, and an
    unknown source unit is copied to the output, so `join` also meets units that the other side made.
    """

    kind = "segmenter"
    stage: ClassVar[Literal["first", "middle", "grouping"]] = "middle"
    """The chain runs in this order, and then in the pipeline's. "first" is for one that needs the text as it
    was written. "grouping" is for one that only makes a unit of several, each of which `align` then links."""

    @hookspec
    def train(self, text: Text) -> Learned:
        """Learn from one side of the training corpus."""
        return {}

    @hookspec
    @abstractmethod
    def split(self, learned: Learned, text: Text) -> Text:
        """The units of each line."""

    @hookspec
    @abstractmethod
    def join(self, learned: Learned, text: Text) -> Text:
        """The words of each line of units."""

    @hookspec
    def sentence_ends(self, learned: Learned, text: Text) -> Array | None:
        """For each unit that `split` made, whether it ends a sentence. Sentences are translated apart."""
        return None

    @hookspec
    def fixed_units(self, learned: Learned, text: Text) -> Array | None:
        """For each unit that `split` made, whether it goes to the output as it is, untranslated."""
        return None


# Learning phrases


class Symmetriser(Plugin):
    """Makes one set of links out of an aligner's two directions."""

    kind = "symmetriser"
    single = True
    needs: ClassVar[tuple[str, ...]] = ("word links",)

    @hookspec
    @abstractmethod
    def combine(self, alignment: Alignment, corpus: Corpus) -> Links:
        """The links of each pair of the corpus."""


class Aligner(Plugin):
    """Links the words of sentence pairs. No side of a pair is empty."""

    kind = "aligner"
    single = True
    provides: ClassVar[tuple[str, ...]] = ("word links",)

    @hookspec
    @abstractmethod
    def train(self, training: Training) -> tuple[Learned, Alignment]:
        """Learn from the training corpus, and align it."""

    @hookspec
    def prepare(self, learned: Learned, plugins: Sequence[Plugin]) -> Learned:
        """What `align` is given, from what was learned and the plugins that it `uses`. It isn't saved."""
        return learned

    @hookspec
    @abstractmethod
    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        """Align a shard of new text, numbered `within` the training vocabularies."""

    @hookspec
    @abstractmethod
    def symmetriser(self) -> Symmetriser:
        """What suits this aligner, for a pipeline that names none."""

    @hookspec
    def trusted(self, scores: Array) -> Array | None:
        """Given each pair's score, the ascending rows of those that later stages train on, if not all."""
        return None


class Extractor(Plugin):
    """Finds phrase pairs.

    The pairs of all a pipeline's extractors are counted into one table. If there are several, each gets a
    tuned value, `origin`, which counts the pairs that it found.
    """

    kind = "extractor"
    provides: ClassVar[tuple[str, ...]] = ("phrase pairs",)

    @hookspec
    @abstractmethod
    def extract(self, training: Training) -> Occurrences:
        """Every occurrence of a phrase pair, and whatever else it learned."""

    @hookspec
    def weights(self) -> dict[str, float]:
        """The name of each value that `score_pairs` and `propose` give, and its weight before tuning."""
        return {}

    @hookspec
    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array | None:
        """Values for each row of a table, whichever extractor found it. It sees a run of rows at a time."""
        return None

    @hookspec
    def propose(self, learned: Learned, batch: Batch) -> Proposals | None:
        """Options that no table could list, as for a `Feature`."""
        return None


class Pruner(Plugin):
    """Takes pairs out of the phrase table, before the features see it."""

    kind = "pruner"
    needs: ClassVar[tuple[str, ...]] = ("phrase pairs",)

    @hookspec
    @abstractmethod
    def keep(self, training: Training) -> Array:
        """For each row of the table, whether it stays."""


# Scoring translations


class Feature(Plugin):
    """Scores translations, with one or more values that each get a weight.

    Implement the first of `score_pairs`, `score_options` and `steps` that can see what you need, since each
    costs more than the last. If you implement several, their values add up. Arrays of values have a column
    for each weight, or one dimension if there is one weight.
    """

    kind = "feature"
    needs: ClassVar[tuple[str, ...]] = ("phrase pairs",)

    @hookspec
    def weights(self) -> dict[str, float]:
        """The name of each value, and its weight before tuning."""
        return {"weight": 0.1}

    @hookspec
    def train(self, training: Training) -> Learned:
        """Learn from the corpus, its links and its phrase table.

        Values for the table's rows that only training can work out may go under the key `PAIR_SCORES`,
        in place of `score_pairs`. Pairs from outside the table then score 0.
        """
        return {}

    @hookspec
    def score_pairs(self, learned: Learned, table: PhraseTable) -> Array | None:
        """Values for each row of a table. Those of the model's table are computed once, in training."""
        return None

    @hookspec
    def estimate_pairs(self, learned: Learned, table: PhraseTable) -> Array | None:
        """For each row, a guess at the values that `steps` will give it. It ranks options and prunes."""
        return None

    @hookspec
    def propose(self, learned: Learned, batch: Batch) -> Proposals | None:
        """More options for a batch, from outside the table. Features that only know the table give them 0."""
        return None

    @hookspec
    def score_options(self, learned: Learned, batch: Batch) -> Array | None:
        """Values for each option: a phrase pair at one place in one sentence."""
        return None

    @hookspec
    def steps(self, learned: Learned, batch: Batch) -> Steps | None:
        """Functions that run inside the search, and can carry a state from one phrase to the next."""
        return None

    @hookspec
    def explain(self, learned: Learned, batch: Batch, options: Array) -> list[str]:
        """Lines that tell a person more of how it sees one sentence's derivation, given as its options."""
        return []


class Reordering(Feature):
    """A feature that scores the order of phrases, or forbids some orders."""

    kind = "reordering"

    @hookspec
    def longest_jump(self, learned: Learned) -> int | None:
        """How many words the search may jump, if this plugin limits that. The lowest limit holds."""
        return None

    @hookspec
    def lifts_limits(self) -> bool:
        """Whether this plugin keeps the search in hand by itself, so that no limit on jumps applies."""
        return False


class Marker(Feature):
    """Finds marks in each input line, which impose translations. As a feature, it sees them in `batch.marks`.

    It learns nothing from the corpus, so it can be added to a trained model.
    """

    kind = "marker"

    def weights(self) -> dict[str, float]:
        return {}

    def train(self, training: Training) -> Learned:
        return self.load()

    @hookspec
    def load(self) -> Learned:
        """Read the plugin's files."""
        return {}

    @hookspec
    @abstractmethod
    def mark(self, learned: Learned, line: Marked) -> Marked:
        """The line with more marks, and without any markup that they came from."""


@attrs.frozen(kw_only=True)
class Decoder(Plugin):
    """Searches for the translations that score highest.

    table_limit: Translations kept for each source phrase; 0 keeps all.
    unknown: Whether a word that the table lacks is copied, dropped, or copied with UNK before it.
    """

    kind = "decoder"
    single = True
    needs: ClassVar[tuple[str, ...]] = ("phrase pairs",)
    lifts_limits: ClassVar[bool] = False
    """Whether it keeps the search in hand by itself, so that no limit on jumps applies."""
    batch_words: ClassVar[int] = 8000
    """About the most words that it is given at once, which keeps shards short and their memory small."""

    table_limit: int = attrs.field(default=20, validator=attrs.validators.ge(0))
    unknown: Literal["copy", "drop", "mark"] = "copy"

    @hookspec
    def weights(self) -> dict[str, float]:
        """Values of its own and their weights before tuning. `scoring.columns_of(self)` is their place."""
        return {}

    @hookspec
    @abstractmethod
    def search(self, batch: Batch, scoring: Scoring, nbest: int) -> Derivations:
        """For each sentence, from 1 to `nbest` derivations with distinct words, best first."""

    @hookspec
    def explain(self, batch: Batch, trace: Array) -> list[str]:
        """Lines that tell a person how it built a derivation, from that row of `Derivations.traces`."""
        return []


@attrs.frozen(kw_only=True)
class Reranker(Plugin):
    """Chooses among a sentence's best translations, after the search. Tuning doesn't see it.

    nbest: How many it chooses among.
    """

    kind = "reranker"
    single = True

    nbest: int = attrs.field(default=50, validator=[attrs.validators.ge(1), attrs.validators.le(10_000)])

    @hookspec
    @abstractmethod
    def merits(self, batch: Batch, derivations: Derivations) -> Array:
        """A number for each derivation. The highest of a sentence wins."""


# Judging and tuning


@attrs.frozen(kw_only=True)
class Metric(Plugin):
    """Judges output against references, through statistics that add up over sentences.

    weight: Its share in what tuning aims at. At 0 it is only reported.
    """

    kind = "metric"
    lower_is_better: ClassVar[bool] = False
    judges_links: ClassVar[bool] = False
    """Whether it judges word links. Its references are then gold links and, if known, both sides' text."""

    weight: float = attrs.field(default=1.0, validator=attrs.validators.ge(0))

    @hookspec
    def tokenise(self, text: Text) -> Text:
        """Split raw text as this metric's convention has it. Not called on text that is already tokenised."""
        return text

    @hookspec
    @abstractmethod
    def statistics(self, outputs: Text, sentences: Array, references: Sequence[Text]) -> Array:
        """A row of numbers for each output, judged by line `sentences[i]` of each reference.

        `sentences` is ascending. Each text has a vocabulary of its own.
        """

    @hookspec
    @abstractmethod
    def score(self, totals: Array) -> Array:
        """The score in percent for summed statistics, along the last axis of an array of any shape."""

    @hookspec
    def score_sentences(self, rows: Array) -> Array:
        """Each sentence's own score, for a metric whose formula suits only a whole text."""
        return self.score(rows)

    @hookspec
    def details(self, totals: Array) -> dict[str, float]:
        """Further figures to report beside the score, for one row of summed statistics."""
        return {}


@attrs.frozen(kw_only=True)
class Tuner(Plugin):
    """Fits the weights. Each round translates the dev set, adds to the candidates, and calls `fit`.

    rounds: The most times that the dev set is translated.
    nbest: Candidates drawn for each sentence in each round.
    """

    kind = "tuner"
    single = True

    rounds: int = attrs.field(default=10, validator=attrs.validators.ge(1))
    nbest: int = attrs.field(default=100, validator=attrs.validators.ge(1))

    @hookspec
    @abstractmethod
    def fit(self, candidates: Candidates, weights: Array, random: Generator, workers: Workers) -> Array:
        """Better weights than these, for picking among the candidates."""


# The command line


@hookspec
def register_commands(register: Callable[[str, Callable[..., None]], None]) -> None:
    """Add commands, by calling `register(name, function)` with functions annotated for Typer.

    Implement it in a module, marked with `phraseloom.cli.extensions.hookimpl`, and name that module in the
    entry-point group `phraseloom.commands`. `--help` imports it, so its functions should import what is slow.
    """
