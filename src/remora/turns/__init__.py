"""Agents that act: roles, the turns that they take, and landing what a turn did."""
