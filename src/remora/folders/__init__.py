"""An agent's folder: where it is, how it is made, and the formats of its two files."""
