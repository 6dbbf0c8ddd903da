"""Rewrites that agents propose, from checking them to writing the accepted ones into the work tree."""
