package secrets

import (
	"strings"
)

// findPEMBlock redacts the base64 lines of a private key and preserves the escapes, quotes and
// comment markers between them. A header without a key after it is code that parses keys.
// It returns the index at which the scan continues.
func (s *scanner) findPEMBlock(keywordEnd int) int {
	const minLineLength, maxGap = 40, 160 // maxGap allows for the headers of an encrypted key
	header, _, _ := strings.Cut(truncateAfter(s.text, keywordEnd, 48)[keywordEnd:], "--")
	if !strings.HasPrefix(header, "IN ") || !strings.Contains(header, "PRIVATE KEY") {
		return keywordEnd
	}
	keyEnd, hasBody := keywordEnd+len(header), false
	var lastLine span // the last line of a key may have any length
	for index := keyEnd; index < len(s.text) && index-keyEnd < maxGap; {
		if hasAnyPrefix(s.text[index:], "--END", "-- END") {
			if hasBody && lastLine.end > keyEnd {
				s.spans = append(s.spans, lastLine)
			}
			return index
		}
		end := skipBase64(s.text, index)
		line := span{index, end, kindPrivateKey, certain, hasBody}
		switch text := s.text[index:end]; {
		case hasBody && isJSONScalar(s.text, index, end):
		case len(text) >= minLineLength && (hasBody || looksGenerated(text) && !containsOnly(text, hex)):
			s.spans = append(s.spans, line)
			keyEnd, hasBody = end, true
		case lastLine.end <= keyEnd && containsClass(text, alnum) && isByteAt(s.text, end, "\r\n\\\"' -") && len(text)%4 == 0:
			lastLine = line
		case text == "" && s.text[index] == '\\':
			end = skipEscape(s.text, index)
		}
		index = max(end, index+1)
	}
	return keyEnd
}

// skipBase64 returns the end of the base64 at index, in which slashes may be escaped.
func skipBase64(text string, index int) int {
	end := skipForward(text, index, base64Std)
	for strings.HasPrefix(text[end:], `\/`) {
		end = skipForward(text, end+1, base64Std)
	}
	return end
}

// skipEscape returns the end of the escape at index, which may be a line break that is escaped twice.
func skipEscape(text string, index int) int {
	end := index + measureEscape(text[index:])
	if isByteAt(text, index+1, `\`) && isByteAt(text, end, "nr") {
		end++
	}
	return end
}

// isJSONScalar reports whether text[start:end] is a JSON number, true or null.
func isJSONScalar(text string, start, end int) bool {
	word := text[start:end]
	if word == "" || word != "true" && word != "null" && strings.Trim(word, "0123456789eE+") != "" {
		return false
	}
	before := strings.TrimRight(text[:start], " \t\r\n")
	return isByteAt(before, len(before)-1, ":,[.-")
}
