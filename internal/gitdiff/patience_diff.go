package gitdiff

import "sort"

// markChangedLines sets isRemoved and isAdded for the lines that before and after do
// not have in common. It uses the patience diff algorithm, with the least frequent common
// lines as anchors. The depth limit keeps the time at O(n log n); a minimal diff can take O(n²).
func markChangedLines(before, after lineTable, isRemoved, isAdded []bool, depth int) {
	const maxDepth = 12
	start, oldEnd, newEnd := 0, before.countLines(), after.countLines()
	for start < min(oldEnd, newEnd) && before.getLine(start) == after.getLine(start) {
		start++
	}
	for start < min(oldEnd, newEnd) && before.getLine(oldEnd-1) == after.getLine(newEnd-1) {
		oldEnd, newEnd = oldEnd-1, newEnd-1
	}
	before, after, isRemoved, isAdded = before.slice(start, oldEnd), after.slice(start, newEnd), isRemoved[start:oldEnd], isAdded[start:newEnd]
	var anchors []linePair
	if len(isRemoved) > 0 && len(isAdded) > 0 && depth < maxDepth {
		anchors = findAnchors(before, after)
	}
	if len(anchors) == 0 {
		for i := range isRemoved {
			isRemoved[i] = true
		}
		for i := range isAdded {
			isAdded[i] = true
		}
		return
	}
	var oldStart, newStart int
	markUpTo := func(oldEnd, newEnd int) {
		markChangedLines(before.slice(oldStart, oldEnd), after.slice(newStart, newEnd), isRemoved[oldStart:], isAdded[newStart:], depth+1)
		oldStart, newStart = oldEnd+1, newEnd+1
	}
	for _, anchor := range anchors {
		markUpTo(int(anchor.oldIndex), int(anchor.newIndex))
	}
	markUpTo(len(isRemoved), len(isAdded))
}

// A linePair is the index of one line in each version.
type linePair struct{ oldIndex, newIndex int32 }

// findAnchors matches the least frequent common lines, and returns the longest
// sequence of matches that is in order in both versions.
func findAnchors(before, after lineTable) []linePair {
	const maxInitialCapacity = 1 << 16 // a large file can have few distinct lines
	type occurrences struct{ oldCount, newCount, nextNewIndex int32 }
	byLine := make(map[string]occurrences, min(after.countLines(), maxInitialCapacity))
	nextOccurrence := make([]int32, after.countLines())
	for i := after.countLines() - 1; i >= 0; i-- {
		counts := byLine[after.getLine(i)]
		nextOccurrence[i] = counts.nextNewIndex
		byLine[after.getLine(i)] = occurrences{newCount: counts.newCount + 1, nextNewIndex: int32(i)}
	}
	for i := range before.countLines() {
		if counts, isCommon := byLine[before.getLine(i)]; isCommon {
			counts.oldCount++
			byLine[before.getLine(i)] = counts
		}
	}
	minCount := int32(before.countLines() + after.countLines())
	for _, counts := range byLine {
		if counts.oldCount > 0 {
			minCount = min(minCount, counts.oldCount+counts.newCount)
		}
	}
	var pairs []linePair
	for i := range before.countLines() {
		if counts := byLine[before.getLine(i)]; counts.newCount > 0 && counts.oldCount+counts.newCount == minCount {
			pairs = append(pairs, linePair{int32(i), counts.nextNewIndex})
			// Moving one from newCount to oldCount consumes an occurrence and preserves the sum.
			byLine[before.getLine(i)] = occurrences{counts.oldCount + 1, counts.newCount - 1, nextOccurrence[counts.nextNewIndex]}
		}
	}
	return findLongestIncreasingSubsequence(pairs)
}

// findLongestIncreasingSubsequence returns the longest subsequence of pairs in which newIndex increases.
func findLongestIncreasingSubsequence(pairs []linePair) []linePair {
	var tails []int32 // tails[n] indexes the pair with the lowest newIndex that ends a subsequence of length n+1
	predecessors := make([]int32, len(pairs))
	for i, pair := range pairs {
		length := sort.Search(len(tails), func(n int) bool { return pairs[tails[n]].newIndex > pair.newIndex })
		if length == len(tails) {
			tails = append(tails, 0)
		}
		tails[length] = int32(i)
		if length > 0 {
			predecessors[i] = tails[length-1]
		}
	}
	subsequence := make([]linePair, len(tails))
	for n := len(tails) - 1; n >= 0; n-- {
		subsequence[n] = pairs[tails[n]]
		if n > 0 {
			tails[n-1] = predecessors[tails[n]]
		}
	}
	return subsequence
}
