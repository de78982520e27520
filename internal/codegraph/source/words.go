package source

import (
	"encoding/binary"
	"iter"
)

// wordFilter is a Bloom filter of a file's words, a sixteenth of the file's
// size. With it, a query skips irrelevant files without reading them.
type wordFilter []byte

// Word is the hash of a word.
type Word uint64

// These values are combined with a Word to record its context.
const (
	methodCallContext Word = 0x5bd1e995_9e3779b9 // ".word(", which is never a definition
	typeNameContext   Word = 0x2545f491_4f6cdd1d // "class word"
)

func isWordByte(character byte) bool {
	return character|0x20-'a' < 26 || character-'0' < 10 || character == '_' || character >= 0x80
}

// IterateWords yields the start and end offset of each word of text.
func IterateWords[T string | []byte](text T) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for offset := 0; offset < len(text); offset++ {
			start := offset
			for offset < len(text) && isWordByte(text[offset]) {
				offset++
			}
			if offset > start && !yield(start, offset) {
				return
			}
		}
	}
}

func hashBytes[T string | []byte](text T) (hash Word) {
	for index := range len(text) {
		hash = hash*131 + Word(text[index])
	}
	return hash
}

// HashName hashes the longest word of name, which may contain punctuation such as $ or -.
func HashName(name string) Word {
	longest := ""
	for start, end := range IterateWords(name) {
		if end-start >= len(longest) {
			longest = name[start:end]
		}
	}
	return hashBytes(longest)
}

func scanWords(text []byte) wordFilter {
	filter := make(wordFilter, 8*(16+len(text)/128))
	typeNameCount, headerEnd := 0, 0
	for start, end := range IterateWords(text) {
		word := hashBytes(text[start:end])
		if start > headerEnd && text[start-1] == '.' && end < len(text) && text[end] == '(' {
			filter.addWord(word ^ methodCallContext)
		} else {
			filter.addWord(word)
		}
		if typeNameCount > 0 {
			filter.addWord(word ^ typeNameContext)
			if end == len(text) || text[end] != ':' { // "class Outer::Inner"
				typeNameCount--
			}
		}
		switch string(text[start:end]) {
		case "class", "struct", "union":
			typeNameCount = 2 // an export macro may precede the name
		case "interface", "enum", "record", "object", "trait", "module", "typealias":
			typeNameCount = 1
		case "def", "fun": // "def self.name(" and "fun <T> List<T>.name(" are definitions
			for headerEnd = max(headerEnd, end); headerEnd < len(text) && text[headerEnd] != '(' && text[headerEnd] != '\n'; {
				headerEnd++
			}
		}
	}
	return filter
}

// locateWord puts all bits of word in one 64-bit slot, so that a test costs one load.
func (f wordFilter) locateWord(word Word) (slot []byte, bits uint64) {
	hash := uint64(word) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xd6e8feb86659fd93
	return f[hash>>32*uint64(len(f)/8)>>32*8:], 1<<(hash>>8&63) | 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63)
}

func (f wordFilter) addWord(word Word) {
	slot, bits := f.locateWord(word)
	binary.LittleEndian.PutUint64(slot, binary.LittleEndian.Uint64(slot)|bits)
}

func (f wordFilter) mayContain(word Word) bool {
	if f == nil {
		return false
	}
	slot, bits := f.locateWord(word)
	return binary.LittleEndian.Uint64(slot)&bits == bits
}

// MayMention reports whether the scanned file f may contain word.
func (f *File) MayMention(word Word) bool {
	return f.words.mayContain(word) || f.words.mayContain(word^methodCallContext)
}

// MayDefine reports whether the scanned file f may define word.
func (f *File) MayDefine(word Word) bool {
	return f.words.mayContain(word) || f.Format == FormatWords && f.MayMention(word)
}

// MayDefineType reports whether word may follow a keyword such as "class" in the scanned file f.
func (f *File) MayDefineType(word Word) bool { return f.words.mayContain(word ^ typeNameContext) }
