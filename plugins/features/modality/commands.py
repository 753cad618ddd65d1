"""`cues`."""

from collections.abc import Callable
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.extensions import hookimpl


@hookimpl
def register_commands(register: Callable[[str, Callable[..., None]], None]) -> None:
    register("cues", cues)


def cues(
    folder: flags.ModelFolder,
    name: Annotated[
        str | None, typer.Argument(metavar="[PLUGIN]", help="Whose cues, if the model has several lists.")
    ] = None,
    with_: flags.With = None,
) -> None:
    """Print a model's cues for negations and questions, as its modality plugin's `path` takes them."""
    from phraseloom import Model, PhraseloomError
    from phraseloom.plugins.features.modality.lists import Lists
    from phraseloom.plugins.features.modality.ngram import ModalityNgram
    from phraseloom.plugins.features.modality.pairs import SharedModality

    model = Model.load(folder, with_ or ())
    names = [*model.pipeline.of_kind(SharedModality), *model.pipeline.of_kind(ModalityNgram)]
    if not names:
        raise PhraseloomError(f"{folder} has no cues. Train it with --with modality-ngram.")
    if name is None and len(names) == 1:
        (name,) = names
    if name not in names:
        raise PhraseloomError(f"Name a plugin of this model that has cues: {' or '.join(names)}.")
    for line in Lists.of(model.learned[name]).lines():
        print(line)
