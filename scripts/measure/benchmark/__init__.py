"""The parts of scripts/bench.py. They use the standard library alone and never import remora."""
