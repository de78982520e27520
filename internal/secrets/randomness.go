package secrets

import (
	"strings"
	"sync"
)

// commonSuccessors lists, for each letter from a to z, the letters that commonly follow it in English
// words and identifiers. These are 43% of all letter pairs, and 98% of the pairs in source code.
var commonSuccessors = [26]string{
	"bcdfgiklmnprstuvwxy", "aeijlorsu", "acehiklorstuy", "abdegijlmorsu", "abcdefgilmnopqrstuvwxy", "aefilortuy", "aeghilmnorsu",
	"aeiortu", "abcdefglmnoprstvxz", "aeo", "aeis", "adeilostuy", "abeilmopsu", "acdefgiklnostuvy", "abcdefgijklmnoprstuvw",
	"adehiloprstuy", "u", "acdefgiklmnoprstuvy", "acehiklnopqstuwy", "acehilmoprstuxy", "abcdegilmnprst", "aei", "aehinors",
	"aceipt", "enopst", "ae",
}

// getIrregularPairs returns a table with 1 for each pair of ASCII bytes that is rare in names and words.
var getIrregularPairs = sync.OnceValue(func() *[128][128]uint8 {
	var table [128][128]uint8
	for left := range byte(len(table)) {
		for right := range byte(len(table)) {
			if isIrregularPair(left, right) {
				table[left][right] = 1
			}
		}
	}
	return &table
})

func isIrregularPair(left, right byte) bool {
	leftClass, rightClass := byteClasses[left], byteClasses[right]
	if leftClass&letter != 0 && rightClass&letter != 0 {
		return leftClass&lower != 0 && rightClass&upper != 0 || strings.IndexByte(commonSuccessors[left|0x20-'a'], right|0x20) < 0
	}
	return leftClass&rightClass&digit == 0 && leftClass&(alnum|passwordSymbol) != 0 && rightClass&(alnum|passwordSymbol) != 0
}

// measureIrregularity returns the percentage of adjacent byte pairs in value that are irregular.
// It is about 75 for random base62, 50 for random hexadecimal and under 30 for identifiers.
func measureIrregularity(value string) int {
	table, irregularCount := getIrregularPairs(), 0
	for i := 1; i < len(value); i++ {
		irregularCount += int(table[min(value[i-1], 127)][min(value[i], 127)])
	}
	return 100 * irregularCount / max(1, len(value)-1)
}

// isPatterned reports whether value is mostly a sequence or a repetition, such as an alphabet or 000102.
func isPatterned(value string) bool {
	predictedCount := 0
	for i := 2; i < len(value); i++ {
		if value[i] == value[i-1]+1 || value[i] == value[i-1] || value[i] == value[i-2] {
			predictedCount++
		}
	}
	return predictedCount*100 > len(value)*42
}

// isHexadecimal reports whether value is a digest-like hexadecimal string or a UUID.
func isHexadecimal(value string) bool {
	value = strings.TrimPrefix(value, "0x")
	return len(value) >= 16 && containsOnly(value, hex|dash) && countClass(value, letter) >= 2 && containsClass(value, digit)
}

func isUUID(value string) bool {
	return len(value) == 36 && strings.Count(value, "-") == 4 && containsOnly(value, hex|dash)
}

// isRandom is the strict test for a generated value. It is for values with little or no other evidence.
func isRandom(value string) bool {
	return len(value) >= 12 && countClass(value, letter)*5 >= len(value)*2 && measureIrregularity(value) >= 50 && !isPatterned(value)
}

// looksGenerated is the lenient test for a generated value: it alternates between
// upper case, lower case and digits much more often than a name does.
func looksGenerated(value string) bool {
	var seen [256]bool
	var length, distinctCount, wordCount, numberCount, runLength, longestRun int
	for i := range len(value) {
		if !isClassAt(value, i, alnum) {
			runLength = 0
			continue
		}
		length++
		runLength++
		longestRun = max(longestRun, runLength)
		if !seen[value[i]] {
			seen[value[i]] = true
			distinctCount++
		}
		if isClassAt(value, i, letter) && isWordStart(value, i) {
			wordCount++
		} else if isClassAt(value, i, digit) && !isClassAt(value, i-1, digit) {
			numberCount++
		}
	}
	if length < 12 || longestRun < 7 || distinctCount < 7 || wordCount == 0 {
		return false
	}
	return (wordCount+numberCount)*10 >= length*3 || numberCount >= 3 && longestRun >= 12 || length >= 20 && containsOnly(value, hex|dash)
}

// isGenerated reports whether value passes as generated when a name or position indicates a secret.
func isGenerated(value string) bool {
	if isHexadecimal(value) {
		return !isPatterned(value)
	}
	return isRandom(value) || containsClass(value, digit) && looksGenerated(value) && measureIrregularity(value) >= 38 && !isPatterned(value)
}
