package secrets

import (
	"encoding/base64"
	"strings"
	"sync"
)

// minKeyLength is the length of the shortest key that is recognised by its format.
const minKeyLength = 20

// A keyFormat describes a vendor's key: a prefix, then at least minLength bytes of the class body.
type keyFormat struct {
	prefix    string
	kind      string
	minLength int
	body      byteClass
}

// If two formats match, the first applies.
var keyFormats = [...]keyFormat{
	{"sk-or-", "openrouter-key", 32, base64URL},
	{"sk-ant-", "anthropic-key", 32, base64URL},
	{"sk-proj-", "openai-key", 32, base64URL},
	{"sk-", "api-key", 20, base64URL}, // Kimi, OpenAI, DeepSeek and others
	{"sk_live_", "stripe-key", 16, alnum},
	{"sk_test_", "stripe-key", 16, alnum},
	{"rk_live_", "stripe-key", 16, alnum},
	{"whsec_", "stripe-key", 24, base64Std},
	{"AKIA", kindAWSKeyID, 16, upper | digit},
	{"ASIA", kindAWSKeyID, 16, upper | digit},
	{"ghp_", "github-token", 30, alnum},
	{"gho_", "github-token", 30, alnum},
	{"ghu_", "github-token", 30, alnum},
	{"ghs_", "github-token", 30, alnum},
	{"ghr_", "github-token", 30, alnum},
	{"github_pat_", "github-token", 40, identifier},
	{"glpat-", "gitlab-token", 20, base64URL},
	{"xoxb-", "slack-token", 20, base64URL},
	{"xoxp-", "slack-token", 20, base64URL},
	{"xoxa-", "slack-token", 20, base64URL},
	{"xoxe-", "slack-token", 20, base64URL},
	{"xapp-", "slack-token", 20, base64URL},
	{"AIza", "google-key", 35, base64URL},
	{"GOCSPX-", "google-key", 24, base64URL},
	{"ya29.", "google-key", 30, dotted},
	{"npm_", "npm-token", 36, alnum},
	{"pypi-", "pypi-token", 50, base64URL},
	{"hf_", "api-key", 30, alnum},
	{"gsk_", "api-key", 40, alnum},
	{"xai-", "api-key", 40, alnum},
	{"dop_v1_", "api-key", 40, hex},
	{"shpat_", "api-key", 32, hex},
	{"shpss_", "api-key", 32, hex},
	{"dapi", "api-key", 32, hex},
	{"key-", "api-key", 32, hex},
	{"PMAK-", "api-key", 50, hex | dash},
	{"xkeysib-", "api-key", 64, base64URL},
	{"rubygems_", "api-key", 48, hex},
	{"sbp_", "api-key", 40, hex},
	{"hvs.", "api-key", 24, base64URL},
	{"SG.", "api-key", 60, dotted},
	{"AGE-SECRET-KEY-", kindPrivateKey, 50, alnum},
	{encodedPEM, kindPrivateKey, 50, base64Std}, // as Kubernetes stores one
	{"MII", kindPrivateKey, 60, base64Std},      // DER in base64, without a PEM header
	{"eyJ", kindJWT, 30, dotted},
}

const (
	kindAWSKeyID = "aws-key-id"
	kindJWT      = "jwt"
	encodedPEM   = "LS0tLS1CRUdJ" // "-----BEGI" in base64
)

var getFormatsByFirstByte = sync.OnceValue(func() *[256][]keyFormat {
	var index [256][]keyFormat
	for _, format := range keyFormats {
		index[format.prefix[0]] = append(index[format.prefix[0]], format)
	}
	return &index
})

// findVendorKeys tries each word of the run of token bytes text[start:end] as the start of a key.
func (s *scanner) findVendorKeys(start, end int) {
	if isByteAt(s.text, start-1, `\`) {
		s.matchVendorKey(start - 1 + measureEscape(s.text[start-1:]))
	}
	for index := start; index+minKeyLength <= end; index++ {
		if isByteAt(s.text, index-1, "%") {
			index = max(index, s.matchVendorKey(index+len("3D"))-len("3D"))
		}
		index = skipForward(s.text, s.matchVendorKey(index), alnum)
	}
}

// matchVendorKey records the key that starts at start, if any, and returns its end.
func (s *scanner) matchVendorKey(start int) int {
	if start+minKeyLength > len(s.text) {
		return start
	}
	if isGLMKey(s.text[start:]) {
		s.addSpan(start, start+glmKeyLength, "glm-key", certain)
		return start + glmKeyLength
	}
	for _, format := range getFormatsByFirstByte()[s.text[start]] {
		if !strings.HasPrefix(s.text[start:], format.prefix) {
			continue
		}
		from := start + len(format.prefix)
		end := skipForward(truncateAfter(s.text, from, maxValueLength), from, format.body)
		if !format.matchesBody(s.text[from:end]) {
			continue
		}
		end = start + len(strings.TrimRight(s.text[start:skipForward(s.text, end, format.body)], "."))
		s.addSpan(start, end, format.kind, certain)
		if format.kind == kindAWSKeyID {
			s.findAWSSecret(end)
		}
		return end
	}
	return start
}

func (format keyFormat) matchesBody(body string) bool {
	switch {
	case len(body) < format.minLength:
		return false
	case !containsClass(body, upper) && strings.Count(body, "-")*8 > len(body):
		return false // short words, as in OpenSSH's sk-ssh-ed25519-cert-v01
	case format.kind == kindAWSKeyID:
		return len(body) == format.minLength && !isPlaceholder(body)
	case format.prefix == encodedPEM:
		header, _ := base64.StdEncoding.DecodeString(body[:40])
		return strings.Contains(string(header), "PRIVATE KEY")
	case format.prefix == "MII":
		return hasAnyPrefix(body[3:], "IBAAK", "IBADAN") // the version field, which a certificate does not have here
	case format.kind == kindJWT:
		return strings.Contains(body, ".eyJ") || strings.HasPrefix(body, "hbGci") || strings.Count(body, ".") >= 2 && looksGenerated(body)
	}
	return isKeyBody(body)
}

func isKeyBody(body string) bool {
	tail := body[skipBackward(body, len(body), alnum):]
	isMixed := containsClass(body, digit) && containsClass(tail, letter) || containsClass(tail, upper) && containsClass(tail, lower)
	return looksGenerated(body) || len(tail) >= minKeyLength && isMixed && !isPlaceholder(body)
}

// A GLM key has no prefix: 32 hex digits, a dot, and 16 letters and digits.
const glmKeyLength = 32 + 1 + 16

func isGLMKey(text string) bool {
	return len(text) >= glmKeyLength && text[32] == '.' && containsOnly(text[:32], hex) &&
		skipForward(truncateAfter(text, glmKeyLength, 1), 33, alnum) == glmKeyLength && containsClass(text[33:glmKeyLength], upper|digit) && looksGenerated(text[:glmKeyLength])
}

// findAWSSecret finds the secret access key after an AWS key ID. It has no prefix and,
// in a CSV file or a call's arguments, no name.
func (s *scanner) findAWSSecret(index int) {
	window := truncateAfter(s.text, index, maxValueLength)
	for index < len(window) {
		end := skipForward(window, index, base64Std)
		if value := window[index:end]; len(value) == 40 && !containsOnly(value, hex) && looksGenerated(value) && !isPlaceholder(value) {
			s.addSpan(index, end, "aws-secret", certain)
			return
		}
		index = end + 1
	}
}
