// Package treesitter provides the tracer's parsers for Python, JavaScript,
// TypeScript, Java, Kotlin, Rust, C, C++, PHP and Ruby. They require cgo;
// without it the package still builds, and provides none.
//
// Parsing a file resets tree-sitter's allocator to that of the C library, so a
// program that uses this package must not call go-tree-sitter's SetAllocator.
package treesitter
