"""Prints the edge file of a C or C++ project, as libclang resolves its calls.

Usage: python3 clang_oracle.py DIRECTORY SOURCE_FILE... -- COMPILER_FLAG...
Source files and flags are relative to DIRECTORY. Requires clang's Python bindings.
"""

import collections
import ctypes
import os
import re
import sys

from clang import cindex
from clang.cindex import CursorKind
from edgefile import LAST_LINE, EdgeFile

FUNCTION_KINDS = {
    CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD, CursorKind.CONSTRUCTOR,
    CursorKind.DESTRUCTOR, CursorKind.CONVERSION_FUNCTION, CursorKind.FUNCTION_TEMPLATE,
}
REFERENCE_KINDS = {CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR}
WRAPPER_KINDS = {CursorKind.UNEXPOSED_EXPR, CursorKind.PAREN_EXPR}
libclang = cindex.conf.lib


class SourceRangeList(ctypes.Structure):
    _fields_ = [("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange))]


libclang.clang_getAllSkippedRanges.restype = ctypes.POINTER(SourceRangeList)


def get_kind(cursor):
    """Return the cursor's kind, or None for a kind that the bindings do not define."""
    try:
        return cursor.kind
    except ValueError:
        return None


def get_file_line(location):
    """Return the line where a macro argument is written, or where a macro body is expanded."""
    line = ctypes.c_uint()
    libclang.clang_getFileLocation(location, None, ctypes.byref(line), None, None)
    return line.value


def get_primary_template(cursor):
    while (template := libclang.clang_getSpecializedCursorTemplate(cursor)) is not None and template != cursor:
        cursor = template
    return cursor


def get_function_name(cursor):
    return re.sub(r"(?<=\w)<.*>$", "", cursor.spelling)


def get_function_key(cursor):
    """Return a key that a function's declarations, overloads and instantiations share."""
    cursor = get_primary_template(cursor).canonical
    scope = cursor.semantic_parent
    while get_kind(scope) == CursorKind.UNEXPOSED_DECL:  # extern "C"
        scope = scope.semantic_parent
    is_file_local = cursor.linkage != cindex.LinkageKind.EXTERNAL and cursor.location.file
    file = os.path.realpath(cursor.location.file.name) if is_file_local else ""
    return file, get_primary_template(scope).get_usr(), get_function_name(cursor)


def list_overridden_keys(cursor):
    cursors, count = ctypes.POINTER(cindex.Cursor)(), ctypes.c_uint()
    libclang.clang_getOverriddenCursors(cursor, ctypes.byref(cursors), ctypes.byref(count))
    for base in cursors[: count.value]:
        base._tu = cursor.translation_unit  # The bindings require it of every cursor.
        yield get_function_key(base)


def find_callee_reference(call):
    """Return the expression that names the callee of call, or None."""
    cursor = next(call.get_children(), None)
    while cursor is not None and get_kind(cursor) in WRAPPER_KINDS:
        cursor = next(cursor.get_children(), None)
    return cursor if cursor is not None and get_kind(cursor) in REFERENCE_KINDS else None


class Oracle:
    def __init__(self, root):
        self.edges = EdgeFile(root)
        self.headers = collections.defaultdict(set)  # (is_declaration, file, name line, first line, name) by function key
        self.overrides = set()
        self.calls = set()
        self.skipped_lines = {}  # by file: the lines that no translation unit compiled
        self.macro_uses = set()  # (file, first line, last line)
        self.visited = set()
        self.source_lines = {}

    def get_file(self, location):
        return location.file and self.edges.get_relative_path(location.file.name)

    def read_lines(self, file):
        if file not in self.source_lines:
            with open(file, errors="replace") as source:
                self.source_lines[file] = source.readlines()
        return self.source_lines[file]

    def analyze_file(self, source_file, flags):
        unit = cindex.Index.create().parse(source_file, flags, options=cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
        if errors := [d for d in unit.diagnostics if d.severity >= cindex.Diagnostic.Error]:
            print(f"skipped {source_file}: {errors[0]}", file=sys.stderr)
            return
        self.record_skipped_lines(unit)
        for cursor in unit.cursor.get_children():
            if (file := self.get_file(cursor.location)) is None:
                continue
            extent, kind = cursor.extent, get_kind(cursor)
            if kind == CursorKind.MACRO_DEFINITION:
                self.edges.add_record("excluded", file, extent.start.line, extent.end.line)
            elif kind == CursorKind.MACRO_INSTANTIATION:
                self.macro_uses.add((file, extent.start.line, extent.end.line))
            elif kind and not kind.is_preprocessing() and (key := (file, cursor.location.offset, cursor.spelling)) not in self.visited:
                self.visited.add(key)
                self.visit_declaration(cursor)

    def record_skipped_lines(self, unit):
        skipped_lines = collections.defaultdict(set)
        range_list = libclang.clang_getAllSkippedRanges(unit).contents
        for skipped in range_list.ranges[: range_list.count]:
            if file := self.get_file(skipped.start):
                skipped_lines[file].add((skipped.start.line, skipped.end.line))
        inclusion_counts = collections.Counter(self.edges.get_relative_path(i.include.name) for i in unit.get_includes())
        inclusion_counts[self.edges.get_relative_path(unit.spelling)] += 1
        for file in filter(None, inclusion_counts):
            ranges = skipped_lines[file]
            if inclusion_counts[file] > 1:  # A repeated inclusion skips the whole include guard.
                ranges = {r for r in ranges if r[1] - r[0] < len(self.read_lines(file)) // 2}
            lines = {line for first, last in ranges for line in range(first, last + 1)}
            self.skipped_lines[file] = self.skipped_lines.get(file, lines) & lines

    def visit_declaration(self, declaration):
        stack = [declaration]
        while stack:
            cursor = stack.pop()
            kind = get_kind(cursor)
            if kind in FUNCTION_KINDS and self.get_file(cursor.location):
                key = get_function_key(cursor)
                self.record_header(key, cursor, not cursor.is_definition())
                if kind == CursorKind.CONSTRUCTOR:
                    self.record_header(key, cursor.semantic_parent, True)
                self.overrides.update((key, base_key) for base_key in list_overridden_keys(cursor))
            elif kind == CursorKind.CALL_EXPR and (file := self.get_file(cursor.location)):
                self.record_call(file, cursor)
            stack.extend(cursor.get_children())

    def record_header(self, key, cursor, is_declaration):
        location, name = cursor.location, get_function_name(cursor)
        if not (file := self.get_file(location)):
            return
        # The location of a function that a macro generates holds the macro's name.
        written_name = re.match(r"~?\w*", self.read_lines(file)[location.line - 1][location.column - 1 :])[0]
        if written_name and name.startswith(written_name):
            self.headers[key].add((is_declaration, file, location.line, min(location.line, cursor.extent.start.line), name))

    def record_call(self, file, call):
        callee, reference = call.referenced, find_callee_reference(call)
        callee_kind = callee is not None and get_kind(callee)
        is_named = reference is not None and callee_kind != CursorKind.CONSTRUCTOR
        location = reference.location if is_named else call.location
        line = get_file_line(location)
        first_line, last_line = min(line, call.extent.start.line), max(line, location.line)
        if callee_kind not in FUNCTION_KINDS and is_named:
            callee = reference.referenced
            callee_kind = callee is not None and get_kind(callee)
        if callee_kind in FUNCTION_KINDS:
            if callee_kind == CursorKind.CONSTRUCTOR:
                is_required = self.is_explicit_construction(callee, file, line)
            else:
                is_required = not re.match(r"operator\b|~", callee.spelling)
            self.calls.add((get_function_key(callee), is_required, file, line, first_line, last_line))
        elif call.type.spelling == "<dependent type>":  # The callee depends on a template parameter.
            for name in re.findall(r"\w+", "".join(self.read_lines(file)[first_line - 1 : last_line])):
                self.edges.add_record("unresolved", name, file, first_line, last_line)

    def is_explicit_construction(self, constructor, file, line):
        """Report whether the line names the class before an argument list: T(...), T{...} or T variable(...)."""
        if constructor.is_copy_constructor() or constructor.is_move_constructor():
            return False
        class_name = re.escape(get_function_name(constructor))
        return bool(re.search(rf"\b{class_name}\b(<.*>)?(\s+\w+)?\s*[({{]", self.read_lines(file)[line - 1]))

    def record_discarded_arguments(self):
        """Mark as unresolved the calls in macro arguments that the expansion discards, as a disabled assertion does."""
        compiled_calls = {(name, file, line) for (_, _, name), _, file, line, _, _ in self.calls}
        for file, first_line, last_line in self.macro_uses:
            for line in range(first_line, last_line + 1):
                for name in re.findall(r"(\w+)\s*\(", self.read_lines(file)[line - 1]):
                    if (name, file, line) not in compiled_calls:
                        self.edges.add_record("unresolved", name, file, line, line)

    def print_edges(self):
        self.record_discarded_arguments()
        callee_ids = {}
        for key, headers in self.headers.items():
            callee_ids[key] = "%s:%d" % min(headers)[1:3]
            for _, file, line, first_line, name in headers:
                self.edges.add_record("function", callee_ids[key], name, file, first_line, line)
        for key, base_key in self.overrides:
            if key in callee_ids and base_key in callee_ids:
                self.edges.add_record("override", callee_ids[key], callee_ids[base_key])
        for key, is_required, file, line, first_line, last_line in self.calls:
            if key in callee_ids and is_required:
                self.edges.add_record("call", callee_ids[key], file, line, first_line, last_line)
            elif key in callee_ids:
                self.edges.add_record("optional", callee_ids[key], file, first_line, last_line)
        for file, lines in self.skipped_lines.items():
            self.edges.add_record("compiled", file, 1, LAST_LINE)
            for line in lines:
                self.edges.add_record("excluded", file, line, line)
        self.edges.print_records()


if __name__ == "__main__":
    if "--" not in sys.argv[3:]:
        sys.exit(__doc__)
    separator_index = sys.argv.index("--")
    oracle = Oracle(sys.argv[1])
    os.chdir(oracle.edges.root)
    for source_file in sys.argv[2:separator_index]:
        oracle.analyze_file(source_file, sys.argv[separator_index + 1 :])
    oracle.print_edges()
