"""Commands that plugins add."""

from collections.abc import Callable
from importlib.metadata import entry_points

import pluggy

from phraseloom import hooks
from phraseloom.console import notice

hookimpl = pluggy.HookimplMarker("phraseloom")


def register_commands(register: Callable[[str, Callable[..., None]], None]) -> None:
    """Let each installed module add its commands. One that fails is named, and breaks no other."""
    manager = pluggy.PluginManager("phraseloom")
    manager.add_hookspecs(hooks)
    for entry in entry_points(group="phraseloom.commands"):
        try:
            manager.register(entry.load(), entry.name)
        except Exception as error:
            notice(f"The commands of '{entry.name}' failed to import: {type(error).__name__}: {error}")
    manager.hook.register_commands(register=register)
