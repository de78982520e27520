// Package infer resolves calls in the languages that have a parser. It evaluates
// the expressions of their symbols to abstract values, on demand and with memoisation.
package infer

import (
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/imports"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// maxEvaluationDepth bounds the recursion through variables and calls.
const maxEvaluationDepth = 400

// engine connects the mutually recursive parts of the resolver. It is not safe for concurrent use.
type engine struct {
	files   *source.Set
	imports *imports.Resolver

	names      *nameResolver
	modules    *moduleResolver
	namespaces *namespaceResolver
	members    *memberResolver
	hierarchy  *typeHierarchy
	values     *evaluator
	calls      *callEvaluator
	closures   *closureEvaluator

	dialects    map[string]*dialect
	expressions map[string]*expression
	depth       int
}

func newEngine(files *source.Set) *engine {
	e := &engine{files: files, imports: imports.NewResolver(files), dialects: map[string]*dialect{}, expressions: map[string]*expression{}}
	e.names, e.modules, e.namespaces = &nameResolver{engine: e}, &moduleResolver{engine: e}, &namespaceResolver{engine: e}
	e.members, e.hierarchy = &memberResolver{engine: e}, &typeHierarchy{engine: e}
	e.values, e.calls, e.closures = &evaluator{engine: e}, &callEvaluator{engine: e}, &closureEvaluator{engine: e}
	return e
}

func (e *engine) getDialect(file *source.File) *dialect {
	name := getDialectName(file.Language)
	rules := e.dialects[name]
	if rules == nil {
		rules = newDialect(file.Language)
		e.dialects[name] = rules
	}
	return rules
}

func (e *engine) parseExpression(text string) *expression {
	parsed := e.expressions[text]
	if parsed == nil {
		parsed = parseExpression(text)
		e.expressions[text] = parsed
		e.files.DerivedSize += 200
	}
	return parsed
}

// loadRoot parses file and returns its top level. It returns nil if file is nil or the query was cancelled.
func (e *engine) loadRoot(file *source.File) *source.Definition {
	if file == nil {
		return nil
	}
	if file.Root == nil {
		e.files.Load([]*source.File{file}, source.SelectAll)
	}
	return file.Root
}

// memo caches the results of a recursive function. Its zero value is empty.
type memo[K comparable, V any] struct{ results map[K]V }

// getOrCompute returns the cached result for key. A recursive request for
// the same key yields the zero value, which ends a cycle.
func (m *memo[K, V]) getOrCompute(e *engine, key K, compute func() V) V {
	e.files.CountWork()
	result, isCached := m.results[key]
	if isCached || e.depth >= maxEvaluationDepth {
		return result
	}
	if m.results == nil {
		m.results = map[K]V{}
	}
	m.results[key] = result
	e.depth++
	result = compute()
	e.depth--
	m.results[key] = result
	e.files.DerivedSize += 200
	return result
}

// lookupMode selects among the definitions of one name.
type lookupMode uint8

const (
	lookupValue lookupMode = iota
	lookupCallable
	lookupType
)

// site is the position at which an expression is evaluated.
type site struct {
	scope  *source.Definition
	offset int
	// isHeader is set for the bases of scope, in which inherited members are not visible.
	isHeader bool
}

// getSite returns the position of the expressions of member.
func getSite(member *source.Definition) site { return site{scope: member.Parent, offset: member.Start} }

// getInnerSite returns a position inside scope, at which its type parameters are visible.
func getInnerSite(scope *source.Definition) site { return site{scope: scope, offset: scope.Start} }

func getCallSite(call *source.Call) site { return site{scope: call.Scope, offset: int(call.Start)} }

// memberKey identifies a lookup in one scope. The result is found, which may be an unknown value, or absent.
type memberKey struct {
	scope *source.Definition
	name  string
	mode  lookupMode
}

// lookupResult distinguishes a name of unknown type from a name that is not declared.
type lookupResult struct {
	value
	isFound bool
}

func newResult(found value) lookupResult { return lookupResult{found, true} }
