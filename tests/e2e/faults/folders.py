"""Folders as values: a dict for each folder, and bytes for each file."""

import shutil


def read_tree(path):
    if not path.is_dir():
        return path.read_bytes()
    return {child.name: read_tree(child) for child in path.iterdir()}


def write_tree(path, tree):
    """Replaces the folder at `path`. None leaves nothing there."""
    if path.exists():
        shutil.rmtree(path)
    if isinstance(tree, dict):
        path.mkdir()
        for name, child in tree.items():
            write_tree(path / name, child)
    elif tree is not None:
        path.write_bytes(tree)
