package ranking

import (
	"unicode"
	"unicode/utf8"
)

// A term is the hash of a stemmed, lower-case word, of an identifier, or of two CJK characters. It is never zero.
type term uint32

const (
	termBits  = 26
	fnvOffset = 2166136261
	fnvPrime  = 16777619
	// maxIdentifierBytes excludes encoded data, such as base64, from the terms.
	maxIdentifierBytes = 80
)

// The classes of bytes. The first four form identifiers.
const (
	lowerByte = 1 << iota
	upperByte
	digitByte
	underscoreByte
)

var byteClasses = func() (classes [256]uint8) {
	for c := range byte(26) {
		classes['a'+c], classes['A'+c], classes['0'+c%10] = lowerByte, upperByte, digitByte
	}
	classes['_'] = underscoreByte
	return classes
}()

// scanTerms calls emit for each word of text, in order. After the words of an identifier that has
// several, it emits the identifier itself, so that read_file and readFile are equal.
func scanTerms(text string, emit func(term)) {
	for i := 0; i < len(text); {
		start, classes := i, uint8(0)
		if text[i] >= utf8.RuneSelf {
			i += scanNonASCII(text[i:], emit)
			continue
		}
		firstClass := byteClasses[text[i]]
		if i++; firstClass == 0 {
			continue
		}
		for ; i < len(text) && byteClasses[text[i]] != 0; i++ {
			classes |= byteClasses[text[i]]
		}
		switch {
		case firstClass == digitByte || i-start < 2 || i-start > maxIdentifierBytes:
		case classes&(upperByte|underscoreByte) == 0:
			emit(hashWord(text[start:i]))
		default:
			scanIdentifier(text[start:i], emit)
		}
	}
}

func scanIdentifier(identifier string, emit func(term)) {
	start, wordCount := 0, 0
	for i := 1; i <= len(identifier); i++ {
		if i < len(identifier) && !isWordBoundary(identifier, i) {
			continue
		}
		if identifier[start] != '_' {
			wordCount++
			if i-start > 1 {
				emit(hashWord(identifier[start:i]))
			}
		}
		start = i
	}
	if wordCount > 1 {
		emit(hashWord(identifier))
	}
}

// isWordBoundary reports whether a word starts or ends at index, as in read|File, HTTP|Server and read|_|file.
func isWordBoundary(identifier string, index int) bool {
	previous, current := byteClasses[identifier[index-1]], byteClasses[identifier[index]]
	if (previous|current)&underscoreByte != 0 {
		return true
	}
	return current == upperByte && (previous != upperByte || index+1 < len(identifier) && byteClasses[identifier[index+1]] == lowerByte)
}

// scanNonASCII emits the terms of the non-ASCII prefix of text, and returns its length in bytes.
// CJK text has no word separators, so each pair of adjacent characters is a term.
func scanNonASCII(text string, emit func(term)) (length int) {
	const firstCJKRune = 0x2E80
	wordHash, previousCJK := uint32(fnvOffset), rune(0)
	endWord := func() {
		if wordHash != fnvOffset {
			emit(newTerm(wordHash))
		}
		wordHash = fnvOffset
	}
	for length < len(text) && text[length] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(text[length:])
		length += size
		switch {
		case !unicode.IsLetter(r):
			endWord()
			previousCJK = 0
		case r < firstCJKRune:
			wordHash = (wordHash ^ uint32(unicode.ToLower(r))) * fnvPrime
		default:
			if previousCJK != 0 {
				emit(newTerm((uint32(previousCJK)*fnvPrime ^ uint32(r)) * fnvPrime))
			}
			previousCJK = r
		}
	}
	endWord()
	return length
}

// hashWord ignores letter case, underscores and inflection.
func hashWord(word string) term {
	hash := uint32(fnvOffset)
	for _, c := range []byte(stemWord(word)) {
		if c != '_' {
			hash = (hash ^ uint32(c|0x20)) * fnvPrime
		}
	}
	return newTerm(hash)
}

func newTerm(hash uint32) term { return term(max(hash*0x9E3779B1>>(32-termBits), 1)) }

// stemWord removes common English suffixes, so that parse, parses, parsed and parsing are equal.
func stemWord(word string) string {
	const minStemBytes = 3
	end := len(word)
	if end <= minStemBytes {
		return word
	}
	getLower := func(offsetFromEnd int) byte { return word[end-offsetFromEnd] | 0x20 }
	if getLower(1) == 's' && getLower(2) != 's' {
		end--
	}
	switch {
	case end >= minStemBytes+3 && getLower(1) == 'g' && getLower(2) == 'n' && getLower(3) == 'i',
		end >= minStemBytes+5 && getLower(1) == 'n' && getLower(2) == 'o' && getLower(3) == 'i':
		end -= 3
	case end >= minStemBytes+2 && getLower(1) == 'd' && getLower(2) == 'e':
		end -= 2
	}
	for end > minStemBytes && (getLower(1) == 'e' || getLower(1) == 'i' || getLower(1) == 'y' || getLower(1) == getLower(2)) {
		end--
	}
	return word[:end]
}
