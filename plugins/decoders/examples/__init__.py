"""Translation by examples, joined bottom-up along the tree of the source."""
