package main

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// testPath matches a callee ID whose file is test code.
var testPath = regexp.MustCompile(`(^|/)(tests?|testdata|__tests__)/|(^|/)(test_[^/]*|conftest\.py:\d+)$|[._](test|spec)\.\w+:\d+$`)

// tracedCall is one edge that the tracer reports.
type tracedCall struct {
	callee, site  position
	isApproximate bool
}

// score is the result of comparing traced calls with an edge file.
type score struct {
	correctCount            int
	falseEdges, missedEdges []edge
	// Traced calls that count as neither correct nor false, by reason.
	uncompiledCount, uncalledCount, permittedCount, unresolvedCount int
}

func (s score) getPrecision() float64 { return getPercentage(s.correctCount, len(s.falseEdges)) }
func (s score) getRecall() float64    { return getPercentage(s.correctCount, len(s.missedEdges)) }

func getPercentage(correctCount, incorrectCount int) float64 {
	return 100 * float64(correctCount) / float64(correctCount+incorrectCount)
}

func compareEdges(a, b edge) int {
	return cmp.Or(strings.Compare(a.calleeID, b.calleeID), strings.Compare(a.site.file, b.site.file), a.site.line-b.site.line)
}

func anyContainsLine(ranges []lineRange, line int) bool {
	return slices.ContainsFunc(ranges, func(r lineRange) bool { return r.containsLine(line) })
}

func (f *edgeFile) isCompiled(site position) bool {
	return anyContainsLine(f.compiled[site.file], site.line) && !anyContainsLine(f.excluded[site.file], site.line)
}

// findCalleeIDs returns the functions whose header contains definition. One line can declare several.
func (f *edgeFile) findCalleeIDs(definition position) (calleeIDs []string) {
	for _, header := range f.headers[definition.file] {
		if header.containsLine(definition.line) {
			calleeIDs = append(calleeIDs, header.calleeID)
		}
	}
	return calleeIDs
}

// listExpectedEdges returns the compiled calls of non-test functions.
func (f *edgeFile) listExpectedEdges() map[edge]bool {
	expected := map[edge]bool{}
	for key, calls := range f.calls {
		if testPath.MatchString(key.callee) {
			continue
		}
		for _, call := range calls {
			if f.isCompiled(call.site) {
				expected[call.edge] = true
			}
		}
	}
	return expected
}

// isPermitted reports whether traced is an optional call, or leads to an override of a method called at its site.
func (f *edgeFile) isPermitted(traced edge) bool {
	calleeIDs := []string{traced.calleeID}
	for i := 0; i < len(calleeIDs); i++ {
		key := fileKey{traced.site.file, calleeIDs[i]}
		callsBase := i > 0 && slices.ContainsFunc(f.calls[key], func(call expectedCall) bool { return call.containsLine(traced.site.line) })
		if callsBase || anyContainsLine(f.optional[key], traced.site.line) {
			return true
		}
		for _, base := range f.baseMethods[calleeIDs[i]] {
			if !slices.Contains(calleeIDs, base) {
				calleeIDs = append(calleeIDs, base)
			}
		}
	}
	return false
}

func (f *edgeFile) isUnresolved(traced edge) bool {
	return slices.ContainsFunc(f.names[traced.calleeID], func(name string) bool {
		return anyContainsLine(f.unresolved[fileKey{traced.site.file, name}], traced.site.line)
	})
}

// selectScoredEdges returns the distinct traced edges from compiled code to the callees of expected, and counts the others in result.
func (f *edgeFile) selectScoredEdges(calls []tracedCall, expected map[edge]bool, result *score) []edge {
	isCalled := map[string]bool{}
	for call := range expected {
		isCalled[call.calleeID] = true
	}
	edges := map[edge]bool{}
	for _, call := range calls {
		calleeIDs := slices.DeleteFunc(f.findCalleeIDs(call.callee), func(id string) bool { return !isCalled[id] })
		switch {
		case !f.isCompiled(call.site):
			result.uncompiledCount++
		case len(calleeIDs) == 0:
			result.uncalledCount++
		default:
			index := slices.IndexFunc(calleeIDs, func(id string) bool { return expected[edge{id, call.site}] })
			edges[edge{calleeIDs[max(index, 0)], call.site}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(edges), compareEdges)
}

// scoreCalls applies the rules in README.md.
func (f *edgeFile) scoreCalls(calls []tracedCall) score {
	var result score
	unmatched := f.listExpectedEdges()
	// Exact lines match first, so that an edge in a method chain cannot match another call of the chain.
	var inexactEdges []edge
	for _, traced := range f.selectScoredEdges(calls, unmatched, &result) {
		if unmatched[traced] {
			delete(unmatched, traced)
			result.correctCount++
		} else {
			inexactEdges = append(inexactEdges, traced)
		}
	}
	for _, traced := range inexactEdges {
		candidates := f.calls[fileKey{traced.site.file, traced.calleeID}]
		index := slices.IndexFunc(candidates, func(call expectedCall) bool { return unmatched[call.edge] && call.containsLine(traced.site.line) })
		switch {
		case index >= 0:
			delete(unmatched, candidates[index].edge)
			result.correctCount++
		case f.isPermitted(traced):
			result.permittedCount++
		case f.isUnresolved(traced):
			result.unresolvedCount++
		default:
			result.falseEdges = append(result.falseEdges, traced)
		}
	}
	result.missedEdges = slices.SortedFunc(maps.Keys(unmatched), compareEdges)
	return result
}
