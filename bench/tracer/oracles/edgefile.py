"""Collects the records of an edge file, whose format ../README.md defines."""

import os

LAST_LINE = 2**31 - 1


class EdgeFile:
    """A set of records whose paths are relative to root."""

    def __init__(self, root):
        self.root = os.path.realpath(root)
        self._records = set()
        self._relative_paths = {}

    def get_relative_path(self, path):
        """Return path relative to root, or None if it is outside root."""
        if path not in self._relative_paths:
            absolute_path = os.path.realpath(os.path.join(self.root, path))
            is_inside = absolute_path.startswith(self.root + os.sep)
            self._relative_paths[path] = absolute_path[len(self.root) + 1 :] if is_inside else None
        return self._relative_paths[path]

    def add_record(self, *fields):
        self._records.add("\t".join(map(str, fields)))

    def print_records(self):
        print("\n".join(sorted(self._records)))
