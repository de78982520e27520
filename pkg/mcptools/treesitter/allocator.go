//go:build cgo

package treesitter

/*
#include <stddef.h>

// go-tree-sitter links the library that defines this function.
void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));
*/
import "C"

import "sync"

// resetAllocator makes tree-sitter call malloc and free directly. The bindings
// route each call through Go to the same functions, which is much slower.
var resetAllocator = sync.OnceFunc(func() { C.ts_set_allocator(nil, nil, nil, nil) })
