"""The built-in plugins, registered by entry points like anyone else's."""
