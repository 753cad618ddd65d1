"""`new-plugin`."""

import builtins
import re
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from phraseloom.console import log
from phraseloom.errors import PhraseloomError
from phraseloom.folders import building

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_SETTINGS = "plugins", "max_length", "max-length"
"""The keys of a pipeline file that aren't tables of options."""


def new_plugin(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="What --with will call it, such as my-feature.")
    ],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="feature, reordering, segmenter, aligner, extractor, decoder, symmetriser, pruner, "
            "marker, reranker, metric or tuner.",
        ),
    ] = "feature",
) -> None:
    """Write an installable package in ./NAME, with a working plugin and a test."""
    import jinja2

    _check_name(name)
    if kind not in kinds():
        raise PhraseloomError(f"--kind must be one of {', '.join(kinds())}, not '{kind}'.")
    folder, stem = Path(name), name.replace("-", "_")
    if folder.exists() or folder.is_symlink():
        raise PhraseloomError(f"./{name} exists already, so nothing was written.")
    # With this prefix, neither name can take the place of another package's.
    module, distribution = f"phraseloom_{stem}", f"phraseloom-{stem.replace('_', '-')}"
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}.py": f"kinds/{kind}.py",
        f"tests/test_{stem}.py": "test.py",
    }
    loader = jinja2.PackageLoader("phraseloom", "templates/plugin")
    templates = jinja2.Environment(
        loader=loader, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    with building(folder) as new:
        (new / "tests").mkdir(parents=True)
        for file, template in files.items():
            text = templates.get_template(f"{template}.jinja").render(
                name=name, kind=kind, module=module, distribution=distribution, class_name=_class_name(name)
            )
            (new / file).write_text(text, "utf-8", newline="\n")
    log.info(
        f"Wrote ./{name}, whose {kind} is in {module}.py. Next:\n"
        f"  pip install -e ./{name} pytest\n"
        f"  pytest {name}\n"
        f"  phraseloom train SOURCE TARGET --with {name} -o MODEL"
    )


def kinds() -> list[str]:
    """The kinds that have a template."""
    folder = resources.files("phraseloom") / "templates/plugin/kinds"
    return sorted(file.name.removesuffix(".py.jinja") for file in folder.iterdir())


def _check_name(name: str) -> None:
    from phraseloom import registry

    if not _NAME.fullmatch(name) or len(name) > 60:
        raise PhraseloomError(
            f"'{name}' can't name a plugin. Use up to 60 small letters, digits and hyphens, starting with a "
            "letter, as in my-feature."
        )
    if name in _SETTINGS:
        raise PhraseloomError(f"'{name}' is a setting in pipeline files. Choose another name.")
    for other in registry.names():
        if other.replace("_", "-") == name.replace("_", "-"):
            raise PhraseloomError(f"The plugin '{other}' is installed already. Choose another name.")


def _class_name(name: str) -> str:
    """`my-feature` as `MyFeature`, kept clear of the names that a template may use."""
    from phraseloom import api

    joined = "".join(map(str.capitalize, re.split("[-_]", name)))
    taken = {*api.__all__, *vars(builtins), "Counter", "Generator", "Sequence"}
    return f"My{joined}" if joined in taken else joined
