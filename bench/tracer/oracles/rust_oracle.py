"""Prints the edge file of a Rust crate, from the debug information in rustc's unoptimized LLVM IR.

Usage: python3 rust_oracle.py DIRECTORY RUSTC_ARGUMENT...
The arguments are relative to DIRECTORY, for example: src/lib.rs --edition 2021 --test
"""

import functools
import os
import re
import subprocess
import sys
import tempfile

from edgefile import EdgeFile

RUSTC_FLAGS = (
    "--cap-lints=allow -Copt-level=0 -Cdebuginfo=2 -Ccodegen-units=1 -Clink-dead-code"
    " -Cno-prepopulate-passes -Ccollapse-macro-debuginfo=yes"
).split()
METADATA = re.compile(r"(!\d+) = (?:distinct )?!(DI\w+)\((.*)\)$")
METADATA_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|([^,]+))')
DEFINITION = re.compile(r'define [^@]*@("[^"]+"|[\w.$]+)\(.*!dbg (!\d+)')
CALL = re.compile(r'\s+(?:%\S+ = )?(?:tail )?(?:call|invoke) [^@]*?([@%])("[^"]+"|[\w.$]+)\(')
LOCATION = re.compile(r"!dbg (!\d+)")
MAX_CALL_LINE_COUNT = 20


class Oracle:
    def __init__(self, root):
        self.edges = EdgeFile(root)
        self.metadata = {}
        self.subprogram_ids = {}  # by symbol
        self.calls = []  # (symbol, or None for an indirect call; location ID)

    def parse_module(self, lines):
        pending_call = None  # The location of an invoke instruction is on its second line.
        for line in lines:
            if match := METADATA.match(line):
                self.metadata[match[1]] = {name: quoted or plain for name, quoted, plain in METADATA_FIELD.findall(match[3])}
                self.metadata[match[1]]["kind"] = match[2]
            elif match := DEFINITION.match(line):
                self.subprogram_ids[match[1]] = match[2]
            elif match := CALL.match(line) or ("to label" in line and pending_call):
                pending_call = match
                if location := LOCATION.search(line):
                    self.calls.append((match[2] if match[1] == "@" else None, location[1]))

    def get_file(self, node):
        while "file" not in node:
            node = self.metadata[node["scope"]]
        file = self.metadata[node["file"]]
        path = self.edges.get_relative_path(os.path.join(file["directory"], file["filename"]))
        return path if path and path.endswith(".rs") else None

    def list_scopes(self, node):
        while node := self.metadata.get(node.get("scope")):
            yield node

    @functools.cache
    def read_lines(self, file):
        with open(os.path.join(self.edges.root, file), encoding="utf-8") as source:
            return source.readlines()

    @functools.cache
    def record_function(self, subprogram_id):
        """Return the callee ID and name of a non-test function that is written in the crate, or None."""
        subprogram = self.metadata[subprogram_id]
        file, line, name = self.get_file(subprogram), int(subprogram.get("line", 0)), subprogram["name"].split("<")[0]
        if not file or not line or any(scope.get("name") in ("test", "tests") for scope in self.list_scopes(subprogram)):
            return None
        if not re.search(rf"\bfn\s+(r#)?{re.escape(name)}\b", self.read_lines(file)[line - 1]):
            return None
        first_line = line
        while first_line > 1 and self.read_lines(file)[first_line - 2].lstrip().startswith("#["):
            first_line -= 1
        self.edges.add_record("function", f"{file}:{line}", name, file, first_line, line)
        return f"{file}:{line}", name

    def is_generic(self, location):
        subprogram = next(scope for scope in self.list_scopes(location) if scope["kind"] == "DISubprogram")
        return "<" in subprogram["name"]

    def is_trait_method(self, subprogram_id):
        """rustc scopes a trait's methods in a namespace, {impl#N} or the trait's name, and inherent methods in their type."""
        scope = self.metadata[self.metadata[subprogram_id]["scope"]]
        return scope["kind"] == "DINamespace" and not scope["name"][0].islower()

    def record_call(self, symbol, location):
        file, line = self.get_file(location), int(location.get("line", 0))
        if not file or not line:
            return
        lines = self.read_lines(file)[line - 1 : line - 1 + MAX_CALL_LINE_COUNT]
        text = "".join(lines)[max(int(location.get("column", 1)) - 1, 0) :]
        # The location is the start of the callee's path, or the method's name.
        written = re.match(r"(?:<[^;(]*?>::)?(?:\w+::(?:<[^;(]*?>::)?)*(\w+)(?:::<[^;]*?>)?\(", text)
        if symbol is None and written:
            self.edges.add_record("unresolved", written[1], file, line, line)
        subprogram_id = self.subprogram_ids.get(symbol)
        if not subprogram_id:
            return
        if written and self.is_generic(location) and self.is_trait_method(subprogram_id):
            self.edges.add_record("unresolved", written[1], file, line, line)
        if function := self.record_function(subprogram_id):
            callee_id, name = function
            if written and written[1] == name:
                self.edges.add_record("call", callee_id, file, line, self.find_chain_start(file, line), line)
            else:
                self.edges.add_record("optional", callee_id, file, line, line)

    def find_chain_start(self, file, line):
        """Return the first line of the method chain that continues on line."""
        while line > 1 and self.read_lines(file)[line - 1].lstrip().startswith("."):
            line -= 1
        return line

    def print_edges(self):
        for subprogram_id in self.subprogram_ids.values():
            self.record_function(subprogram_id)
        for node in self.metadata.values():
            if node["kind"] == "DILocation" and (file := self.get_file(node)):
                self.edges.add_record("compiled", file, node["line"], node["line"])
        for symbol, location_id in self.calls:
            self.record_call(symbol, self.metadata[location_id])
        self.edges.print_records()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    oracle = Oracle(sys.argv[1])
    with tempfile.TemporaryDirectory() as output_directory:
        module_path = os.path.join(output_directory, "crate.ll")
        command = ["rustc", *sys.argv[2:], *RUSTC_FLAGS, "--emit=llvm-ir", "-o", module_path]
        subprocess.run(command, cwd=oracle.edges.root, check=True)
        with open(module_path, encoding="utf-8") as module:
            oracle.parse_module(module)
    oracle.print_edges()
