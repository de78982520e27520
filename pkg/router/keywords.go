package router

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// hasSearchKeyword reports whether prompt, outside fenced code blocks, contains a
// public URL or a keyword that refers to current information.
func hasSearchKeyword(prompt string) bool {
	inCodeBlock := false
	for part := range strings.SplitSeq(prompt, "```") {
		if !inCodeBlock && (hasEnglishKeyword(part) || hasChineseKeyword(part)) {
			return true
		}
		inCodeBlock = !inCodeBlock
	}
	return false
}

var chineseKeywords = []string{"今天", "今日", "今晚", "今年", "本周", "这周", "這週", "最新版", "最新消息", "最新新闻", "最新新聞", "最新动态", "最新进展", "联网搜索", "上网查"}

func hasChineseKeyword(text string) bool {
	return slices.ContainsFunc(chineseKeywords, func(keyword string) bool { return strings.Contains(text, keyword) })
}

func hasEnglishKeyword(text string) bool {
	var lower [len("breaking")]byte
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		if length := end - start; length >= len("www") && length <= len(lower) {
			for i := range length {
				lower[i] = text[start+i] | 0x20
			}
			if startsKeyword(lower[:length], text[end:]) && !hasCodePrefix(text[:start]) {
				return true
			}
		}
		start = end
	}
	return false
}

// startsKeyword reports whether the lower-case word, followed by rest, is a keyword.
// Words that are common in descriptions of code match only as part of a phrase.
func startsKeyword(word []byte, rest string) bool {
	switch string(word) {
	case "today", "tonight":
		return !hasCodeSuffix(rest)
	case "latest", "newest":
		return isFollowedBy(rest, 3, "version", "versions", "release", "releases", "news", "developments", "price", "prices")
	case "current":
		return isFollowedBy(rest, 1, "events", "weather", "news")
	case "breaking", "recent":
		return isFollowedBy(rest, 1, "news", "developments")
	case "this":
		return isFollowedBy(rest, 1, "week", "month", "year")
	case "search":
		return isFollowedBy(rest, 2, "web", "internet", "online")
	case "http", "https":
		host, isURL := strings.CutPrefix(rest, "://")
		return isURL && isPublicHost(host)
	case "www":
		return strings.HasPrefix(rest, ".") && isPublicHost(rest[1:])
	}
	return false
}

// isFollowedBy reports whether one of expectedWords is among the first maxWords words of rest.
func isFollowedBy(rest string, maxWords int, expectedWords ...string) bool {
	for ; maxWords > 0 && strings.HasPrefix(rest, " "); maxWords-- {
		end := 1
		for end < len(rest) && isWordByte(rest[end]) {
			end++
		}
		if lists.ContainsFold(expectedWords, rest[1:end]) {
			return !hasCodeSuffix(rest[end:])
		}
		rest = rest[end:]
	}
	return false
}

// hasCodePrefix reports whether the word after before is a field, a path, an operand or a literal.
func hasCodePrefix(before string) bool {
	if before != "" && strings.IndexByte("./\\$@-`", before[len(before)-1]) >= 0 {
		return true
	}
	return strings.HasSuffix(before, "::") || strings.HasSuffix(before, `("`) || strings.HasSuffix(strings.TrimRight(before, `"' `), "=")
}

// hasCodeSuffix reports whether the word before rest is called, indexed, assigned or has a field.
func hasCodeSuffix(rest string) bool {
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == '-') && isWordByte(rest[1]) {
		return true
	}
	return rest != "" && strings.IndexByte("([=`", rest[0]) >= 0 || strings.HasPrefix(rest, " =") || strings.HasPrefix(rest, " :=")
}

// isPublicHost reports whether text begins with a public host name.
func isPublicHost(text string) bool {
	const maxHostLength = 253
	end := 0
	for end < min(len(text), maxHostLength) && (isWordByte(text[end]) || text[end] == '.' || text[end] == '-') {
		end++
	}
	host := strings.TrimRight(text[:end], ".")
	if _, err := netip.ParseAddr(host); err == nil {
		return false
	}
	dotIndex := strings.LastIndexByte(host, '.')
	return dotIndex > 0 && !lists.ContainsFold([]string{"localhost", "local", "internal", "test", "invalid", "lan", "svc"}, host[dotIndex+1:])
}

func isWordByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_'
}
