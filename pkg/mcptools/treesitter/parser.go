//go:build cgo

package treesitter

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"sync"
	"time"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// These limits apply to one file, and are far above what real code needs.
// The time of a query is quadratic in the depth of the syntax tree.
const (
	parseTimeout   = 20 * time.Second
	maxSyntaxDepth = 2000
)

// syntax describes how to parse one language.
type syntax struct {
	grammar           func() unsafe.Pointer
	queries           string // the space-separated names of files in queries/
	convertModulePath func(written string) string
	// preprocess yields versions of text that the grammar may accept, in order
	// of preference. They have the same length as text. It may be nil.
	preprocess func(text []byte) iter.Seq[input]
}

// input is a text to parse.
type input struct {
	text []byte
	// addSymbols adds the symbols that preprocessing found. It may be nil.
	addSymbols func(*extractor)
}

type parser struct {
	syntax
	language mcptools.Language
	getQuery func() (*query, error)
}

func newParser(language mcptools.Language, description syntax) *parser {
	language.Version = "1"
	created := &parser{syntax: description, language: language}
	if description.preprocess == nil {
		created.preprocess = func(text []byte) iter.Seq[input] { return func(yield func(input) bool) { yield(input{text: text}) } }
	}
	created.getQuery = sync.OnceValues(func() (*query, error) {
		resetAllocator()
		compiled, err := compileQuery(sitter.NewLanguage(description.grammar()), description.queries)
		if err != nil {
			return nil, fmt.Errorf("compiling the %s query: %w", language.Name, err)
		}
		runtime.AddCleanup(created, (*sitter.Query).Close, compiled.Query)
		return compiled, nil
	})
	return created
}

func (p *parser) Language() mcptools.Language { return p.language }

func (p *parser) Parse(text []byte) ([]mcptools.Symbol, error) {
	defer runtime.KeepAlive(p) // its cleanup frees the query
	compiled, err := p.getQuery()
	if err != nil {
		return nil, err
	}
	engine := sitter.NewParser()
	defer engine.Close()
	if err := engine.SetLanguage(compiled.language); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(parseTimeout)
	tree, selected := p.parseBestInput(engine, text, deadline)
	defer tree.Close()

	extraction := newExtractor(compiled, selected.text, text, p.convertModulePath)
	extraction.extractMatches(tree.RootNode(), deadline)
	extraction.recoverDefinitions(tree.RootNode())
	if selected.addSymbols != nil {
		selected.addSymbols(extraction)
	}
	symbols := extraction.listSymbols()
	if tree.RootNode().HasError() {
		extraction.closeUnterminatedScopes(symbols)
	}
	if time.Now().After(deadline) {
		return symbols, fmt.Errorf("parsing took more than %v: %w", parseTimeout, context.DeadlineExceeded)
	}
	return symbols, checkTree(tree)
}

// parseBestInput returns the first preprocessed version of text without syntax errors, or else the one with the fewest.
func (p *parser) parseBestInput(engine *sitter.Parser, text []byte, deadline time.Time) (best *sitter.Tree, bestInput input) {
	bestErrorBytes := 0
	for candidate := range p.preprocess(text) {
		// The bindings copy each chunk, and never free their ParseOptions.
		// So the chunks are small, and the deadline is enforced by ending the input.
		tree := engine.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
			if offset >= len(candidate.text) || time.Now().After(deadline) {
				return nil
			}
			return candidate.text[offset:min(offset+4096, len(candidate.text))]
		}, nil, nil)
		errorBytes := 0
		for _, node := range listErrors(tree.RootNode()) {
			errorBytes += 1 + int(node.EndByte()-node.StartByte())
		}
		if best == nil || errorBytes < bestErrorBytes && time.Now().Before(deadline) {
			best, tree, bestInput, bestErrorBytes = tree, best, candidate, errorBytes
		}
		if tree != nil {
			tree.Close()
		}
		if bestErrorBytes == 0 {
			break
		}
	}
	return best, bestInput
}

// listErrors returns the outermost error and missing nodes under root, in source order.
func listErrors(root *sitter.Node) (nodes []*sitter.Node) {
	cursor := root.Walk()
	defer cursor.Close()
	for {
		node := cursor.Node()
		if node.HasError() {
			if !node.IsError() && cursor.GotoFirstChild() {
				continue
			}
			nodes = append(nodes, node)
		}
		for !cursor.GotoNextSibling() {
			if !cursor.GotoParent() {
				return nodes
			}
		}
	}
}

// checkTree returns an error if some symbols of tree may have been missed.
func checkTree(tree *sitter.Tree) error {
	cursor := tree.Walk()
	defer cursor.Close()
	if exceedsDepth(cursor, maxSyntaxDepth) {
		return fmt.Errorf("its syntax is nested more than %d levels deep", maxSyntaxDepth)
	}
	if nodes := listErrors(tree.RootNode()); len(nodes) > 0 {
		return fmt.Errorf("invalid or unsupported syntax near line %d", nodes[0].StartPosition().Row+1)
	}
	return nil
}

// exceedsDepth restores the position of cursor, unless it returns true.
func exceedsDepth(cursor *sitter.TreeCursor, depth uint) bool {
	if cursor.Node().DescendantCount() <= depth+1 || !cursor.GotoFirstChild() {
		return false
	}
	for hasNode := true; hasNode; hasNode = cursor.GotoNextSibling() {
		if depth == 0 || exceedsDepth(cursor, depth-1) {
			return true
		}
	}
	cursor.GotoParent()
	return false
}
