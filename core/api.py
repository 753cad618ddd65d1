"""Everything that a plugin needs. The built-in plugins import nothing else from the core."""

from phraseloom.arrays import (
    EMPTY_HASH,
    Array,
    Float,
    Int,
    Ragged,
    Record,
    extend_hash,
    lengths_of,
    number_keys,
    offsets_of,
    runs,
)
from phraseloom.batch import Batch, Options
from phraseloom.candidates import Candidates
from phraseloom.console import counted, notice
from phraseloom.corpus import Corpus
from phraseloom.derivations import Derivations
from phraseloom.errors import InputError, ModelError, PhraseloomError, PipelineError
from phraseloom.files import read_blocks, read_lines
from phraseloom.hooks import (
    Aligner,
    Decoder,
    Extractor,
    Feature,
    Learned,
    Metric,
    Plugin,
    Reordering,
    Segmenter,
    Symmetriser,
    Tuner,
    hookspec,
)
from phraseloom.intrinsics import prefetch
from phraseloom.kernel import intrinsic, kernel
from phraseloom.links import POSITION, Alignment, Links
from phraseloom.stacks import FullError, Stacks, pop, push, top
from phraseloom.steps import REFUSE, Move, Scores, Steps
from phraseloom.table import BOX, Occurrences, Phrases, PhraseTable
from phraseloom.text import Text, Vocabulary
from phraseloom.training import Training
from phraseloom.workers import Workers, shards

__all__ = [
    "BOX",
    "EMPTY_HASH",
    "POSITION",
    "REFUSE",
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
    "InputError",
    "Int",
    "Learned",
    "Links",
    "Metric",
    "ModelError",
    "Move",
    "Occurrences",
    "Options",
    "PhraseTable",
    "PhraseloomError",
    "Phrases",
    "PipelineError",
    "Plugin",
    "Ragged",
    "Record",
    "Reordering",
    "Scores",
    "Segmenter",
    "Stacks",
    "Steps",
    "Symmetriser",
    "Text",
    "Training",
    "Tuner",
    "Vocabulary",
    "Workers",
    "counted",
    "extend_hash",
    "hookspec",
    "intrinsic",
    "kernel",
    "lengths_of",
    "notice",
    "number_keys",
    "offsets_of",
    "pop",
    "prefetch",
    "push",
    "read_blocks",
    "read_lines",
    "runs",
    "shards",
    "top",
]
