"""What every other package uses: errors, locks, file I/O, wording, fqns, and the types of nodes and events."""
