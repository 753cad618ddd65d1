"""Translation examples: fragments of dependency trees, with slots."""
