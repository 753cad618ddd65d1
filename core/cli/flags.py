"""The flags that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from phraseloom.errors import PipelineError
from phraseloom.files import PAIR_SUFFIXES, suffix_of

if TYPE_CHECKING:
    from phraseloom.model import Model
    from phraseloom.pipeline import Pipeline


_ONE_OR_TWO = "SOURCE [TARGET]"


class Command(TyperCommand):
    """Lets a `corpus_option` have one file, though Typer's options take a fixed number of values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names = {name for option in self.params if option.metavar == _ONE_OR_TWO for name in option.opts}
        padded = []
        for before, word, after in zip(["", *args], args, [*args[1:], "--"]):
            is_first_file = before in names or (word not in names and word.partition("=")[0] in names)
            is_last = (after.startswith("-") and after != "-") or suffix_of(word) in PAIR_SUFFIXES
            padded += [word, ""] if is_first_file and is_last else [word]
        return super().parse_args(ctx, padded)


def corpus_option(help: str) -> Any:
    """An option of the type `tuple[str, str] | None`, for a corpus. `files` gives its one or two files."""
    return typer.Option(metavar=_ONE_OR_TWO, help=help)


def files(corpus: tuple[str, str]) -> list[Path]:
    return [Path(corpus[0]), *map(Path, filter(None, corpus[1:]))]


def _registered(members: list[str] | None) -> list[str]:
    """Run the files among some plugins as the flags are read, so that a model finds them when it loads."""
    from phraseloom import registry

    return [registry.register(member) for member in members or ()]


def text(argument: str) -> str:
    """An argument that is text. In a C locale, Python leaves its UTF-8 undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that `train` wrote.")]
Source = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE", help="Text, one sentence a line. Or both sides: `|||` lines, TSV, CSV or TMX."
    ),
]
Target = Annotated[Path | None, typer.Argument(metavar="TARGET", help="Its translation, line for line.")]
Sides = Annotated[
    str | None,
    typer.Option(
        "--languages",
        "--columns",
        metavar="SOURCE,TARGET",
        parser=text,
        help="For a corpus in one file: two TMX languages, or two columns by number or heading.",
    ),
]
PipelineName = Annotated[
    str, typer.Option("--pipeline", metavar="PRESET|FILE", help="The plugins to start from.")
]
With = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="NAME|FILE.py",
        callback=_registered,
        help="Add a plugin. It replaces one of a kind that is limited to one.",
    ),
]
Without = Annotated[
    list[str] | None,
    typer.Option("--without", metavar="NAME", callback=_registered, help="Take a plugin out."),
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME.OPTION=VALUE", help="Set a plugin's option.")
]
Tokenized = Annotated[bool, typer.Option("--tokenized", help="Words are what whitespace separates.")]
MaxLength = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="Leave out pairs with more units (words and punctuation) on a side.  [default: 200]"
    ),
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The encoding of the input. Output is UTF-8.")]
Blank = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WORD", parser=text, help="Lines that hold just this, such as <range>, count as empty."
    ),
]
SourceTrees = Annotated[
    Path | None, typer.Option(metavar="FILE", help="CoNLL-U or Penn trees of the source.")
]
TargetTrees = Annotated[Path | None, typer.Option(metavar="FILE", help="Trees of the target.")]
DevTrees = Annotated[Path | None, typer.Option(metavar="FILE", help="Trees of the dev set's source.")]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Threads.  [default: the available cores]")
]
Memory = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Spill to disk to stay near this.  [default: 3GiB]")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Send work to a Dask scheduler, such as tcp://HOST:8786."),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same bytes.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither reuse nor keep finished stages.")]


def assignments(flag: str, form: str, texts: list[str] | None) -> list[tuple[str, str]]:
    """The two sides of each of a flag's values. If `form` has a dot, so must the left one."""
    for text in texts or ():
        if "=" not in text or ("." in form and "." not in text.partition("=")[0]):
            raise PipelineError(f"{flag} takes {form}, not '{text}'.")
    return [text.partition("=")[::2] for text in texts or ()]


def settings(set_: list[str] | None) -> dict[str, str]:
    """The values of --set, by `NAME.OPTION`."""
    return dict(assignments("--set", "NAME.OPTION=VALUE", set_))


def changed(
    pipeline: Pipeline, with_: list[str] | None, without: list[str] | None, set_: list[str] | None
) -> Pipeline:
    """Apply --without, --with and --set."""
    options: dict[str, dict[str, Any]] = {}
    for key, value in settings(set_).items():
        name, _, option = key.partition(".")
        options.setdefault(name, {})[option] = value
    pipeline = pipeline.remove(*without or ())
    for name in _registered(with_):
        pipeline = pipeline.add(name, **options.pop(name, {}))
    for name, values in options.items():
        pipeline = pipeline.set(name, **values)
    return pipeline


def open_model(
    folder: Path, with_: list[str] | None, without: list[str] | None, set_: list[str] | None
) -> Model:
    from phraseloom.model import Model

    model = Model.load(folder)
    return model.using(changed(model.pipeline, with_, without, set_))


def use_resources(context: typer.Context, cluster: str | None, memory: str | None = None) -> None:
    """Put --cluster and --memory in force for the rest of a command."""
    import phraseloom

    if memory is not None:
        context.with_resource(phraseloom.limit_memory(memory))
    if cluster is not None:
        context.with_resource(phraseloom.use_cluster(cluster))
