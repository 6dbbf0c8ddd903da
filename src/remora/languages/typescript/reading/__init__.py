"""Finding, within one file's tree, what each name stands for. `references.py` puts the parts together."""
