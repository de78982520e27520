package secrets

import "strings"

const (
	maxLookbehindBytes = 512
	maxLookbehindLines = 8
	maxLookaheadBytes  = 80
	// maxInterveningNames is the number of unrelated names that may separate a value from its name on one line.
	maxInterveningNames = 8
	// maxInterveningValues is the number of other generated values after which the search stops.
	maxInterveningValues = 4
)

// A relation says how closely a name is connected to a value.
type relation int

const (
	enclosing relation = iota // the value has a name of its own, inside or after the evidence
	nearby                    // unrelated names, such as other arguments, are between them
	direct                    // only syntax and words such as "default" are between them
)

// Evidence is the nearest name before a value that has a role.
type evidence struct {
	name     parsedName
	role     role
	relation relation
}

func (found evidence) isCookie() bool { return strings.HasSuffix(found.name.text, "Cookie") }

// allowsChosenPassword reports whether the evidence is strong enough for a value that is not generated.
func (found evidence) allowsChosenPassword(isQuoted bool) bool {
	switch found.role {
	case roleToken:
		return found.relation == direct && found.name.endsInCredential()
	case roleAmbiguousPassword:
		return found.relation == direct || isQuoted
	}
	return true
}

// An evidenceSearch is the state of a backward search from a value.
type evidenceSearch struct {
	evidence
	interveningCount int
	valueCount       int
	hasOwner         bool // the value is assigned to a name without a role
	hasValueField    bool // the value is assigned to a name such as "default", so other assignments are sibling attributes
}

// findEvidence returns the evidence for the value text[start:end].
func (s *source) findEvidence(start, end int) evidence {
	found := s.findPrecedingEvidence(start)
	if found.role != roleNone {
		return found
	}
	// A name follows the value in a comparison, a pipe, a comment, or an attribute such as name="password".
	after := strings.TrimLeft(truncateAfter(s.text, end, maxLookaheadBytes)[end:], "\"',; \t\r\n")
	if !hasAnyPrefix(after, ".equals(", "==", "| ", "name:", "name=", `name"`) && (isLineEnd(s.text, end+1) || !hasAnyPrefix(after, "# ", "// ")) {
		return found
	}
	var search evidenceSearch
	if search.scanLine(after[:findLineEnd(after, 0)]); search.role >= roleToken {
		return evidence{search.name, search.role, nearby}
	}
	return found
}

// findPrecedingEvidence searches the line of the value at start, then the previous line, the
// enclosing lines (by indentation), and a sibling line such as `name: DB_PASSWORD`.
func (s *source) findPrecedingEvidence(start int) evidence {
	before, line := cutLastLine(sliceBefore(s.text, start, maxLookbehindBytes))
	var search evidenceSearch
	if search.scanLine(line) || search.role == rolePublic {
		return search.evidence
	}
	indent := skipForward(line, 0, blank)
	for distance := 1; distance <= maxLookbehindLines && before != ""; distance++ {
		before, line = cutLastLine(before)
		lineIndent := skipForward(line, 0, blank)
		content := strings.TrimRight(line[lineIndent:], "\r")
		switch {
		case containsAnySubstring(content, "-----BEGIN", "base64,"):
			return evidence{role: rolePublic} // findPEMBlock handles private keys
		case content == "" && indent == 0:
			return search.evidence
		case content == "":
		case lineIndent < indent, search.isRelatedLine(content, distance):
			lineSearch := search
			if lineSearch.scanLine(content) {
				return lineSearch.evidence
			}
			search.evidence = lineSearch.evidence
			if lineIndent < indent {
				search, indent = lineSearch, lineIndent
			}
		}
	}
	return search.evidence
}

// isRelatedLine reports whether an earlier line that does not enclose the value can name it.
func (search *evidenceSearch) isRelatedLine(content string, distance int) bool {
	if distance == 1 && hasAnyPrefix(content, "#", "//", "--", "/*", "<!--", ";") {
		return true
	}
	if search.hasOwner || search.interveningCount > 0 {
		return false
	}
	return distance == 1 && !strings.HasSuffix(content, ";") || distance <= 3 && hasWordPrefix(truncateAfter(content, 0, 16), "name", "key")
}

// scanLine examines the names of line from right to left, and reports whether the search is finished.
func (search *evidenceSearch) scanLine(line string) bool {
	for end := len(line); end > 0; {
		start := skipBackward(line, end, base64URL)
		if start == end {
			end--
			continue
		}
		if isByteAt(line, start-1, `\`) {
			start = min(end, start-1+measureEscape(line[start-1:]))
		}
		if hasSuffixFold(line[:end], "api key", "access key", "secret key", "private key") {
			start = skipBackward(line, start-1, letter)
		}
		// A marker, a closing tag and another generated value are not evidence.
		switch name := line[start:end]; {
		case !containsClass(name, letter), isInMarker(line, start), strings.HasSuffix(line[:start], "</"):
		case len(name) >= minUnnamedLength && isGenerated(name):
			if search.valueCount++; search.valueCount > maxInterveningValues {
				return true
			}
		case search.examineName(parseName(name), line[end:]):
			return true
		}
		end = skipBackward(line, start, base64URL)
	}
	return false
}

// examineName updates the search with name, which precedes rest on its line. It reports whether the search is finished.
func (search *evidenceSearch) examineName(name parsedName, rest string) bool {
	nameRole, current := name.classifyRole(), search.getRelation()
	isAssigned := startsWithAssignment(rest)
	switch {
	case name.isVerb(rest):
	case nameRole == rolePublic && search.role == roleNone && (current == direct || isAssigned && !search.hasOwner):
		search.evidence = evidence{name, nameRole, current}
		if !strings.Contains(rest, ",") || isAssigned { // otherwise it may be another argument
			return true
		}
	case nameRole >= roleToken:
		search.evidence = evidence{name, nameRole, current}
		return true
	case nameRole == roleCall && !name.isCalled(rest):
	case nameRole >= roleWeakKey && nameRole > search.role:
		search.evidence = evidence{name, nameRole, current} // a stronger name may precede it
	}
	search.countName(name, isAssigned && nameRole != roleWeakKey)
	return false
}

// countName records a name that is between the value and its evidence.
func (search *evidenceSearch) countName(name parsedName, isAssigned bool) {
	switch {
	case name.last&valueWord != 0 && (name.isNeutral || hasSuffixFold(name.text, "value", "default")):
		search.hasValueField = search.hasValueField || search.interveningCount == 0
	case !name.isNeutral:
		search.interveningCount++
		search.hasOwner = search.hasOwner || isAssigned && !search.hasValueField
	}
}

func (search *evidenceSearch) getRelation() relation {
	switch {
	case search.hasOwner || search.interveningCount > maxInterveningNames:
		return enclosing
	case search.interveningCount > 0:
		return nearby
	}
	return direct
}

// startsWithAssignment reports whether text, which follows a name, assigns a value to that name.
func startsWithAssignment(text string) bool {
	if text == ":" || isByteAt(text, 0, ":") && isClassAt(text, 1, alnum) {
		return false // user:password
	}
	text = strings.TrimLeft(text, "\\\"'] \t")
	return isByteAt(text, 0, "=:") && !hasAnyPrefix(text, "::", "://")
}
