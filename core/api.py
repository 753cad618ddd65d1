"""Everything that a plugin needs. The built-in plugins import nothing else from the core."""

from phraseloom.arrays import (
    EMPTY_HASH,
    Array,
    Float,
    Int,
    Ragged,
    Record,
    Records,
    extend_hash,
    lengths_of,
    number_keys,
    number_rows,
    offsets_of,
    runs,
)
from phraseloom.batch import Batch, Options, Proposals
from phraseloom.candidates import Candidates
from phraseloom.consistency import Outline, check_array, check_below, check_between, require
from phraseloom.console import counted, log, notice, progress_bars
from phraseloom.corpus import Corpus, read_sides
from phraseloom.counting import count_phrases
from phraseloom.derivations import Derivations
from phraseloom.errors import InputError, ModelError, PhraseloomError, PipelineError, suggest
from phraseloom.files import is_file, name_of, read_blocks, read_lines, read_toml
from phraseloom.folders import building, write_file
from phraseloom.grouping import Groups
from phraseloom.heap import HEAP, heap_pop, heap_push
from phraseloom.hooks import (
    Aligner,
    Decoder,
    Extractor,
    Feature,
    Learned,
    Marker,
    Metric,
    Parser,
    Plugin,
    Pruner,
    Reordering,
    Reranker,
    Segmenter,
    Symmetriser,
    Tuner,
    hookspec,
)
from phraseloom.intrinsics import prefetch
from phraseloom.kernel import intrinsic, kernel
from phraseloom.lattice import ARC, Lattice, Paths
from phraseloom.limits import LONGEST_PHRASE
from phraseloom.links import POSITION, Alignment, Links
from phraseloom.marks import Mark, Marked, Placed
from phraseloom.modelfolder import check_destination
from phraseloom.pharaoh import POSSIBLE, format_links, parse_links
from phraseloom.priors import Priors, link_entries, read_pairs
from phraseloom.replay import Replayer, replay
from phraseloom.scoring import Scoring
from phraseloom.slots import FullError, Slots, claim, forget
from phraseloom.spools import gather, spilled
from phraseloom.stacks import Stacks, pop, push, top
from phraseloom.stepper import Stepper, advance, look
from phraseloom.steps import REFUSE, Move, Scores, Steps
from phraseloom.table import BOX, Occurrences, Phrases, PhraseTable
from phraseloom.text import Text, Vocabulary
from phraseloom.training import Training
from phraseloom.trees import SOURCE_TREES, TARGET_TREES, TREES, Tree, Trees
from phraseloom.weighted import PAIR_ESTIMATES, PAIR_SCORES
from phraseloom.workers import Workers, shards

__all__ = [
    "ARC",
    "BOX",
    "EMPTY_HASH",
    "HEAP",
    "LONGEST_PHRASE",
    "PAIR_ESTIMATES",
    "PAIR_SCORES",
    "POSITION",
    "POSSIBLE",
    "REFUSE",
    "SOURCE_TREES",
    "TARGET_TREES",
    "TREES",
    "Aligner",
    "Alignment",
    "Array",
    "Batch",
    "Candidates",
    "Corpus",
    "Decoder",
    "Derivations",
    "Extractor",
    "Feature",
    "Float",
    "FullError",
    "Groups",
    "InputError",
    "Int",
    "Lattice",
    "Learned",
    "Links",
    "Mark",
    "Marked",
    "Marker",
    "Metric",
    "ModelError",
    "Move",
    "Occurrences",
    "Options",
    "Outline",
    "Parser",
    "Paths",
    "PhraseTable",
    "PhraseloomError",
    "Phrases",
    "PipelineError",
    "Placed",
    "Plugin",
    "Priors",
    "Proposals",
    "Pruner",
    "Ragged",
    "Record",
    "Records",
    "Reordering",
    "Replayer",
    "Reranker",
    "Scores",
    "Scoring",
    "Segmenter",
    "Slots",
    "Stacks",
    "Stepper",
    "Steps",
    "Symmetriser",
    "Text",
    "Training",
    "Tree",
    "Trees",
    "Tuner",
    "Vocabulary",
    "Workers",
    "advance",
    "building",
    "check_array",
    "check_below",
    "check_between",
    "check_destination",
    "claim",
    "count_phrases",
    "counted",
    "extend_hash",
    "forget",
    "format_links",
    "gather",
    "heap_pop",
    "heap_push",
    "hookspec",
    "intrinsic",
    "is_file",
    "kernel",
    "lengths_of",
    "link_entries",
    "log",
    "look",
    "name_of",
    "notice",
    "number_keys",
    "number_rows",
    "offsets_of",
    "parse_links",
    "pop",
    "prefetch",
    "progress_bars",
    "push",
    "read_blocks",
    "read_lines",
    "read_pairs",
    "read_sides",
    "read_toml",
    "replay",
    "require",
    "runs",
    "shards",
    "spilled",
    "suggest",
    "top",
    "write_file",
]
