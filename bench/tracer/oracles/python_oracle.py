"""Prints the edge file of a Python project, as pyright resolves its calls.

Usage: python3 python_oracle.py DIRECTORY
pyright-langserver must be on PATH.
"""

import ast
import json
import pathlib
import subprocess
import sys
import urllib.parse
from dataclasses import dataclass, field

from edgefile import LAST_LINE, EdgeFile

FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)
CONSTRUCTOR_NAMES = ("__init__", "__new__")
MAX_ALIAS_DEPTH = 4


class LanguageServer:
    """A synchronous client of pyright's language server."""

    def __init__(self, root):
        self.process = subprocess.Popen(["pyright-langserver", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.request_id = 0
        self.open_paths = set()
        folders = [{"uri": root.as_uri(), "name": root.name}]
        self.send_request("initialize", {"processId": None, "rootUri": root.as_uri(), "workspaceFolders": folders, "capabilities": {}})
        self.send_message({"method": "initialized", "params": {}})

    def send_message(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def open_file(self, path):
        """pyright resolves names in a file that its configuration does not include only if the file is open."""
        if path not in self.open_paths:
            self.open_paths.add(path)
            document = {"uri": path.as_uri(), "languageId": "python", "version": 1, "text": path.read_text("utf-8")}
            self.send_message({"method": "textDocument/didOpen", "params": {"textDocument": document}})

    def send_request(self, method, params):
        self.request_id += 1
        self.send_message({"id": self.request_id, "method": method, "params": params})
        while True:
            content_length = int(self.process.stdout.readline().split(b":")[1])
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(content_length))
            if "method" in message:
                continue
            if "error" in message:
                sys.exit(f"{method} failed for {params}: {message['error']}")
            return message["result"]


@dataclass(eq=False)
class Function:
    """All definitions of one name in one scope: overloads, accessors and conditional variants."""

    callee_id: str
    name: str
    is_property: bool = False


@dataclass(eq=False)
class Class:
    file: str
    node: ast.ClassDef
    methods: dict = field(default_factory=dict)
    bases: list = field(default_factory=list)

    def list_ancestors(self):
        """Return this class and its bases, each class before its own bases."""
        order = [self] + [ancestor for base in self.bases for ancestor in base.list_ancestors()]
        return [ancestor for index, ancestor in enumerate(order) if ancestor not in order[index + 1 :]]

    def find_constructors(self):
        for ancestor in self.list_ancestors():
            if constructors := [ancestor.methods[name] for name in CONSTRUCTOR_NAMES if name in ancestor.methods]:
                return constructors
        return []


def get_name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def get_first_line(definition):
    return min([definition.lineno] + [decorator.lineno for decorator in definition.decorator_list])


class Oracle:
    def __init__(self, root):
        self.edges = EdgeFile(root)
        self.root = pathlib.Path(self.edges.root)
        self.server = LanguageServer(self.root)
        self.source_lines = {}
        self.definitions = {}  # by (file, line, name)
        self.assigned_values = {}  # by (file, line, name)
        self.property_names = set()

    def collect_definitions(self, file, node, functions):
        """Record the definitions under node. functions holds those of the enclosing scope by name."""
        for child in ast.iter_child_nodes(node):
            scope = functions
            if isinstance(child, FUNCTION_NODES):
                function = functions.setdefault(child.name, Function(f"{file}:{child.lineno}", child.name))
                if any((get_name(decorator) or "").endswith("property") for decorator in child.decorator_list):
                    function.is_property = True
                    self.property_names.add(child.name)
                self.definitions[file, child.lineno, child.name] = function
                self.edges.add_record("function", function.callee_id, child.name, file, get_first_line(child), child.lineno)
                scope = {}
            elif isinstance(child, ast.ClassDef):
                scope = {}
                self.definitions[file, child.lineno, child.name] = Class(file, child, scope)
            elif isinstance(child, (ast.Assign, ast.AnnAssign)) and get_name(child.value):
                for target in getattr(child, "targets", None) or [child.target]:
                    self.assigned_values[file, target.end_lineno, get_name(target)] = child.value
            self.collect_definitions(file, child, scope)

    def request_definitions(self, file, node):
        """Return the (file, line, name) of each definition of a name or attribute; file is None outside the project."""
        prefix = self.source_lines[file][node.end_lineno - 1][: node.end_col_offset].decode()
        position = {"line": node.end_lineno - 1, "character": len(prefix.encode("utf-16-le")) // 2 - 1}
        params = {"textDocument": {"uri": (self.root / file).as_uri()}, "position": position}
        self.server.open_file(self.root / file)
        keys = []
        for location in self.server.send_request("textDocument/definition", params) or []:
            path = self.edges.get_relative_path(urllib.parse.unquote(urllib.parse.urlparse(location["uri"]).path))
            start, end = location["range"]["start"], location["range"]["end"]
            if path in self.source_lines and start != end:
                line = self.source_lines[path][start["line"]].decode()
                keys.append((path, start["line"] + 1, line[start["character"] : end["character"]]))
            else:
                keys.append((None, 0, ""))
        return keys

    def link_classes(self):
        classes = [definition for definition in self.definitions.values() if isinstance(definition, Class)]
        for subclass in classes:
            for base in subclass.node.bases:
                base = base.value if isinstance(base, ast.Subscript) else base
                for key in self.request_definitions(subclass.file, base) if get_name(base) else []:
                    if isinstance(definition := self.definitions.get(key), Class) and subclass not in definition.list_ancestors():
                        subclass.bases.append(definition)
        protocols = [c for c in classes if any("Protocol" in ast.unparse(base) for base in c.node.bases)]
        for subclass in classes:
            implemented = [p for p in protocols if p is not subclass and p.methods.keys() <= subclass.methods.keys()]
            for base in subclass.list_ancestors()[1:] + implemented:
                for name in subclass.methods.keys() & base.methods.keys() - set(CONSTRUCTOR_NAMES):
                    self.edges.add_record("override", subclass.methods[name].callee_id, base.methods[name].callee_id)
            if constructors := [subclass.methods[name] for name in CONSTRUCTOR_NAMES if name in subclass.methods]:
                node = subclass.node
                self.edges.add_record("function", constructors[0].callee_id, node.name, subclass.file, get_first_line(node), node.lineno)

    def record_call(self, file, node, definition, is_required):
        callees = definition.find_constructors() if isinstance(definition, Class) else [definition]
        for index, callee in enumerate(callees):
            if is_required and index == 0:
                self.edges.add_record("call", callee.callee_id, file, node.end_lineno, node.lineno, node.end_lineno)
            else:
                self.edges.add_record("optional", callee.callee_id, file, node.lineno, node.end_lineno)

    def follow_aliases(self, keys, depth=0):
        """Yield the functions and classes that are assigned to the variables in keys."""
        for key in keys:
            if key in self.assigned_values and depth < MAX_ALIAS_DEPTH:
                target_keys = self.request_definitions(key[0], self.assigned_values[key])
                yield from filter(None, map(self.definitions.get, target_keys))
                yield from self.follow_aliases(target_keys, depth + 1)

    def resolve_reference(self, file, node, is_called, enclosing_class):
        name = get_name(node)
        if is_called and name == "cls" and enclosing_class:
            self.record_call(file, node, enclosing_class, True)
            return
        keys = self.request_definitions(file, node)
        if not keys:
            self.edges.add_record("unresolved", name, file, node.lineno, node.end_lineno)
        for definition in filter(None, map(self.definitions.get, keys)):
            if is_called or isinstance(definition, Function) and definition.is_property:
                self.record_call(file, node, definition, True)
        for definition in self.follow_aliases(keys) if is_called else []:
            self.record_call(file, node, definition, False)

    def collect_calls(self, file, node, enclosing_class=None):
        if isinstance(node, ast.ClassDef):
            enclosing_class = self.definitions[file, node.lineno, node.name]
        called_nodes = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
        is_accessor = isinstance(node, FUNCTION_NODES) and any(get_name(d) in ("setter", "deleter") for d in called_nodes)
        for child in ast.iter_child_nodes(node):
            is_called = child in called_nodes and get_name(child) is not None and not is_accessor
            if is_called or isinstance(child, ast.Attribute) and child.attr in self.property_names:
                self.resolve_reference(file, child, is_called, enclosing_class)
            self.collect_calls(file, child, enclosing_class)

    def analyze_project(self):
        modules = {}
        for path in sorted(self.root.rglob("*.py")):
            file = path.relative_to(self.root).as_posix()
            source = path.read_bytes()
            try:
                modules[file] = ast.parse(source)
            except SyntaxError as error:
                print(f"skipped {file}: {error}", file=sys.stderr)
                continue
            self.source_lines[file] = source.splitlines()
            self.edges.add_record("compiled", file, 1, LAST_LINE)
            self.collect_definitions(file, modules[file], {})
        self.link_classes()
        for file, module in modules.items():
            self.collect_calls(file, module)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    oracle = Oracle(sys.argv[1])
    try:
        oracle.analyze_project()
    finally:
        oracle.server.process.terminate()
    oracle.edges.print_records()
