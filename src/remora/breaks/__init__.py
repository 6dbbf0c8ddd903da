"""Likely breaks: uses that a change probably left behind."""
