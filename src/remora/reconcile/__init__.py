"""Bringing the registry in step with the work tree, and the other changes that hold the pass lock."""
