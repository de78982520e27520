// Package pager splits a JSON object into smaller objects, called pages.
//
// To reassemble the pages, merge objects, and concatenate arrays and strings. An
// array item that exceeds the page size is itself split, and each fragment after
// the first has the member "continued": true.
package pager

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"unicode/utf8"
)

const (
	maxUnsplitBytes = 256 // IDs, verdicts and titles are shorter, so they are never split
	continuedPrefix = `{"continued":true,`
)

// Split splits object, which must be compact and valid JSON, into objects of at most
// size bytes. Small members are on the first page, and large members share the remaining capacity.
func Split(object []byte, size int) [][]byte {
	p := pager{maxUnsplitItemBytes: size * 3 / 4}
	root := &node{raw: object}
	var pages [][]byte
	for done := false; !done; {
		var page []byte
		if page, done = p.consumeValue(root, size); page == nil {
			page, done = p.consumeValue(root, math.MaxInt/2) // one key exceeds the page size
		}
		pages = append(pages, page)
	}
	return pages
}

type pager struct{ maxUnsplitItemBytes int }

// A node is a JSON value, of which a prefix may have been consumed.
type node struct {
	key              []byte // for an object member, the key and its colon
	raw              []byte
	isParsed         bool
	isPartlyConsumed bool
	text             []byte  // the unconsumed part of a parsed string
	children         []*node // the unconsumed part of a parsed array or object
}

// consumeValue returns the largest part of n that fits in capacity bytes, or nil, and whether n is now fully consumed.
func (p pager) consumeValue(n *node, capacity int) (fragment []byte, done bool) {
	if !n.isParsed {
		if len(n.raw) <= capacity {
			return n.raw, true
		}
		if len(n.raw) <= maxUnsplitBytes {
			return nil, false
		}
		n.parseChildren()
	}
	switch n.raw[0] {
	case '"':
		end := findSplitOffset(n.text, capacity-2)
		fragment, n.text = joinWithDelimiters('"', [][]byte{n.text[:end]}, '"'), n.text[end:]
	case '[':
		fragment = joinWithDelimiters('[', p.consumeItems(n, capacity-2), ']')
	case '{':
		fragment = joinWithDelimiters('{', p.consumeMembers(n, capacity-2), '}')
	default:
		return n.raw, true
	}
	n.isPartlyConsumed = n.isPartlyConsumed || fragment != nil
	return fragment, len(n.text) == 0 && len(n.children) == 0
}

func (p pager) consumeItems(n *node, capacity int) (fragments [][]byte) {
	for len(n.children) > 0 {
		item := n.children[0]
		if len(item.raw) > capacity && len(item.raw) <= p.maxUnsplitItemBytes {
			break
		}
		isContinuation := item.isPartlyConsumed && item.raw[0] == '{'
		if isContinuation {
			capacity -= len(continuedPrefix)
		}
		fragment, done := p.consumeValue(item, capacity)
		if fragment == nil {
			break
		}
		capacity -= len(fragment) + 1
		if isContinuation {
			fragment = append([]byte(continuedPrefix), fragment[1:]...)
		}
		fragments = append(fragments, fragment)
		if !done {
			break
		}
		n.children = n.children[1:]
	}
	return fragments
}

// consumeMembers allocates capacity to the smallest members first, so that none is starved.
func (p pager) consumeMembers(n *node, capacity int) (fragments [][]byte) {
	fragmentByMember, isConsumed := map[*node][]byte{}, map[*node]bool{}
	membersBySize := slices.SortedStableFunc(slices.Values(n.children), func(a, b *node) int { return cmp.Compare(len(a.raw), len(b.raw)) })
	for i, member := range membersBySize {
		allocation := capacity / (len(membersBySize) - i)
		if len(member.raw) <= max(maxUnsplitBytes, capacity/3) {
			allocation = capacity
		}
		fragmentByMember[member], isConsumed[member] = p.consumeValue(member, allocation-len(member.key)-1)
		if fragment := fragmentByMember[member]; fragment != nil {
			capacity -= len(member.key) + len(fragment) + 1
		}
	}
	for _, member := range n.children {
		if fragment := fragmentByMember[member]; fragment != nil {
			fragments = append(fragments, slices.Concat(member.key, fragment))
		}
	}
	n.children = slices.DeleteFunc(n.children, func(member *node) bool { return isConsumed[member] })
	return fragments
}

// parseChildren sets the text or the children of n. Its JSON is valid, so decoding cannot fail.
func (n *node) parseChildren() {
	n.isParsed = true
	if n.raw[0] == '"' {
		n.text = n.raw[1 : len(n.raw)-1]
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(n.raw))
	_, _ = decoder.Token()
	for decoder.More() {
		child := new(node)
		if n.raw[0] == '{' {
			start := decoder.InputOffset()
			_, _ = decoder.Token()
			child.key = bytes.TrimPrefix(n.raw[start:decoder.InputOffset()+1], []byte(","))
		}
		_ = decoder.Decode((*json.RawMessage)(&child.raw))
		n.children = append(n.children, child)
	}
}

// findSplitOffset returns the largest offset up to limit that is not inside a character or an escape sequence.
func findSplitOffset(text []byte, limit int) int {
	end := 0
	for end < len(text) {
		_, width := utf8.DecodeRune(text[end:])
		if text[end] == '\\' {
			width = 2
			if text[end+1] == 'u' {
				width = 6
			}
		}
		if end+width > limit {
			break
		}
		end += width
	}
	return end
}

// joinWithDelimiters joins fragments with commas between opening and closing, or returns nil if they are empty.
func joinWithDelimiters(opening byte, fragments [][]byte, closing byte) []byte {
	joined := bytes.Join(fragments, []byte(","))
	if len(joined) == 0 {
		return nil
	}
	return slices.Concat([]byte{opening}, joined, []byte{closing})
}
