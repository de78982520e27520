package secrets

import "sync"

// A detector identifies the function that examines the text around a keyword.
type detector int

const (
	nameDetector detector = iota
	authorizationDetector
	urlDetector
	dsnDetector
	optionDetector
	commandDetector
	sqlDetector
	pemDetector
	pgpassDetector
	proseDetector
)

// A keyword is a text, in any letter case, near which a secret may occur. It has at least three bytes.
type keyword struct {
	text     string
	detector detector
}

var keywords = map[detector][]string{
	nameDetector: {
		"pass", "pwd", "_pw", "pw ", "pw=", "pw:", `pw"`, "psk", "salt", "secr", "toke", "key", "cred", "auth", "mnemonic", "phrase", "kennwort", "senha", "contrasena",
		"login", "logon", "nnect", "hmac", "sign(", "signin", "crypt", "pdo(", "mysqli", "sequelize", "bind(", "hashpw", "rocommunity", "rwcommunity", "basic(", "securestring", "jwt.", "wifi.", "btoa(", "cookieparser", "superuser", "createuser", "create_user",
	},
	authorizationDetector: {"bearer ", "basic "},
	urlDetector:           {"://"},
	dsnDetector:           {"@tcp(", "@unix("},
	optionDetector:        {" -p", `"-p`, "'-p", " -u", " -a", " -w", " -k", " -n", "--user", "--proxy-user"},
	commandDetector:       {"echo ", "printf ", "sqlplus ", "thin:", "htpasswd ", "net user ", "net use ", "add_user "},
	sqlDetector:           {"fied by", "fied with"},
	pemDetector:           {"-beg"},
	pgpassDetector:        {":5432:"},
	proseDetector:         {"密码", "密钥"},
}

// A keywordIndex finds all keywords in one pass, by a rolling hash of their first three bytes.
// The hash uses the low five bits of each byte, so it ignores letter case.
type keywordIndex struct {
	bucketByHash [1 << 15]uint8
	buckets      [][]keyword // bucket 0 is empty
}

func updateHash(hash uint32, char byte) uint32 { return hash<<5 | uint32(char&31) }

var getKeywordIndex = sync.OnceValue(func() *keywordIndex {
	index := &keywordIndex{buckets: make([][]keyword, 1)}
	for keywordDetector, texts := range keywords {
		for _, text := range texts {
			bucket := &index.bucketByHash[updateHash(updateHash(updateHash(0, text[0]), text[1]), text[2])]
			if *bucket == 0 {
				*bucket = uint8(len(index.buckets))
				index.buckets = append(index.buckets, nil)
			}
			index.buckets[*bucket] = append(index.buckets[*bucket], keyword{text, keywordDetector})
		}
	}
	return index
})

// findNext returns the first keyword at or after from and its start, which is len(text) if there is none.
func (index *keywordIndex) findNext(text string, from int) (keyword, int) {
	var hash uint32
	for i := from; i < len(text); i++ {
		hash = updateHash(hash, text[i])
		bucket := index.bucketByHash[hash%uint32(len(index.bucketByHash))]
		if bucket == 0 || i-2 < from {
			continue
		}
		for _, candidate := range index.buckets[bucket] {
			if last := i - 3 + len(candidate.text); last < len(text) && text[last]|0x20 == candidate.text[len(candidate.text)-1]|0x20 &&
				hasPrefixFold(text[i-2:], candidate.text) {
				return candidate, i - 2
			}
		}
	}
	return keyword{}, len(text)
}

// findKeywords finds the secrets that are recognised by a name or by their position.
func (s *scanner) findKeywords() {
	index := getKeywordIndex()
	for position := 0; ; {
		match, start := index.findNext(s.text, position)
		if start == len(s.text) {
			return
		}
		position = s.runDetector(match, start)
	}
}

// runDetector examines the text around the keyword at start, and returns the index at which the scan continues.
func (s *scanner) runDetector(match keyword, start int) int {
	end := start + len(match.text)
	switch match.detector {
	case nameDetector:
		return s.examineName(start + 2)
	case pemDetector:
		return s.findPEMBlock(end)
	case authorizationDetector:
		return findAuthorization(s, end)
	case urlDetector:
		findURLCredentials(s, end)
	case dsnDetector:
		before := sliceBefore(s.text, start, maxValueLength)
		findUserPassword(s, start-len(before)+skipBackward(before, len(before), unquoted), start, ":")
	case optionDetector:
		findOptionValue(s, start, end)
	case commandDetector:
		findCommandArgument(s, match.text, end)
	case sqlDetector:
		findSQLPassword(s, start, end)
	case pgpassDetector:
		findLastField(s, end, 3)
	case proseDetector:
		findChinesePassword(s, end)
	}
	return start + 2
}
