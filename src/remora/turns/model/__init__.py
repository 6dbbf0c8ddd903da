"""Turns that a model takes: its providers, its prompt and its tools."""
