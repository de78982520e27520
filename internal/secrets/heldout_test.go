package secrets_test

import (
	_ "embed"
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

const (
	// minHeldOutRecall is the lowest accepted recall, in percent.
	minHeldOutRecall = 97.5
	// heldOutSampleCount is the number of values generated for each form.
	heldOutSampleCount = 5

	decimalDigits = "0123456789"
	lowercase     = "abcdefghijklmnopqrstuvwxyz"
	uppercase     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumerics = lowercase + uppercase + decimalDigits
)

//go:embed heldout_testdata/forms.txt
var heldOutForms string

var logMissed = flag.Bool("missed", false, "log the held-out forms that are not redacted; a set that rules were tuned to is no longer held out")

// TestHeldOutRecall measures recall on forms that were written separately from the rules. docs/privacy.md gives
// the first result, from before any rule was tuned to them.
func TestHeldOutRecall(t *testing.T) {
	forms := strings.Split(strings.ReplaceAll(heldOutForms, "\r\n", "\n"), "\n=== ")[1:]
	if len(forms) < 180 {
		t.Fatalf("parsed %d forms, expected at least 180", len(forms))
	}
	generator := valueGenerator{rand.New(rand.NewPCG(1, 2))}
	redactor := secrets.New()
	caughtCount := 0
	for _, form := range forms {
		header, template, _ := strings.Cut(form, "\n")
		shape, fileName, _ := strings.Cut(header, " ")
		if !strings.Contains(template, "<<VALUE>>") {
			t.Fatalf("form %q has no <<VALUE>> placeholder", header)
		}
		for range heldOutSampleCount {
			value := generator.generateValue(t, shape)
			text := strings.NewReplacer("<<VALUE>>", value, "<<PEM>>", "PRIVATE KEY").Replace(template) + "\n"
			redacted, _ := redactor.RedactFile(fileName, text)
			if secrets.IsCredentialFile(fileName) || !strings.Contains(redacted, value) {
				caughtCount++
			} else if *logMissed {
				t.Logf("missed %s:\n%s", header, redacted)
			}
		}
	}
	sampleCount := len(forms) * heldOutSampleCount
	recall := 100 * float64(caughtCount) / float64(sampleCount)
	t.Logf("recall %.1f%% (%d of %d values in %d forms)", recall, caughtCount, sampleCount, len(forms))
	if recall < minHeldOutRecall {
		t.Errorf("recall is %.1f%%, expected at least %.1f%%", recall, minHeldOutRecall)
	}
}

// shapeAlphabets maps a shape's name, without its length suffix, to its characters.
var shapeAlphabets = map[string]string{
	"digits":    decimalDigits,
	"hex":       decimalDigits + "abcdef",
	"upperhex":  decimalDigits + "ABCDEF",
	"lower":     lowercase,
	"base32x":   uppercase + "234567",
	"alnum":     alphanumerics,
	"base64url": alphanumerics + "-_",
	"punct":     alphanumerics + "!#$%&*+-=?@^_~",
	"symbols":   lowercase + decimalDigits + "!@#$%^&*(-_=+)",
}

// shapeTemplates holds the composite shapes. Each {shape} is replaced with a generated value.
var shapeTemplates = map[string]string{
	"anthropic":   "sk-ant-api03-{base64url93}AA",
	"awsid":       "AKIA{base32x16}",
	"azure":       "{alnum3}8Q~{base64url34}",
	"discord":     "MT{alnum24}.G{alnum5}.{base64url38}",
	"django":      "{symbols50}",
	"github":      "ghp_{alnum36}",
	"gitlab":      "glpat-{base64url20}",
	"google":      "AIzaSy{base64url33}",
	"huggingface": "hf_{alnum34}",
	"jwt":         "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJ{alnum72}.{base64url43}",
	"npm":         "npm_{alnum36}",
	"openai":      "sk-proj-{base64url156}",
	"pem":         "{base64x48}",
	"sendgrid":    "SG.{base64url22}.{base64url43}",
	"slack":       "xoxb-{digits12}-{digits13}-{alnum24}",
	"slackhook":   "https://hooks.slack.com/services/T{base32x10}/B{base32x10}/{alnum24}",
	"stripe":      "sk_live_{alnum99}",
	"telegram":    "{digits10}:AA{base64url33}",
	"uuid":        "{hex8}-{hex4}-4{hex3}-a{hex3}-{hex12}",
}

var shapeReference = regexp.MustCompile(`\{\w+\}`)

type valueGenerator struct{ random *rand.Rand }

// generateValue returns a value of shape: a key of shapeTemplates, "human", "base64x"
// and a byte count, or a key of shapeAlphabets and a length.
func (g valueGenerator) generateValue(t *testing.T, shape string) string {
	if shape == "human" {
		return g.generateHumanPassword()
	}
	if template, ok := shapeTemplates[shape]; ok {
		return shapeReference.ReplaceAllStringFunc(template, func(reference string) string {
			return g.generateValue(t, strings.Trim(reference, "{}"))
		})
	}
	name := strings.TrimRight(shape, decimalDigits)
	length, err := strconv.Atoi(shape[len(name):])
	alphabet, hasAlphabet := shapeAlphabets[name]
	if err != nil || !hasAlphabet && name != "base64x" {
		t.Fatalf("unknown shape %q", shape)
	}
	value := make([]byte, length)
	for i := range value {
		if hasAlphabet {
			value[i] = alphabet[g.random.IntN(len(alphabet))]
		} else {
			value[i] = byte(g.random.Uint32())
		}
	}
	if hasAlphabet {
		return string(value)
	}
	return base64.StdEncoding.EncodeToString(value)
}

// generateHumanPassword combines dictionary words, digits and punctuation.
func (g valueGenerator) generateHumanPassword() string {
	words := strings.Fields("autumn badger copper dolphin falcon granite harbor juniper maple otter phoenix tiger")
	first, second := words[g.random.IntN(len(words))], words[g.random.IntN(len(words))]
	capitalized := strings.ToUpper(first[:1]) + first[1:]
	year := 1985 + g.random.IntN(42)
	switch g.random.IntN(5) {
	case 0:
		return fmt.Sprintf("%s%d!", capitalized, year)
	case 1:
		return fmt.Sprintf("%s%s%02d", first, second, year%100)
	case 2:
		return fmt.Sprintf("%s_%d", capitalized, year)
	case 3:
		return strings.NewReplacer("a", "4", "e", "3", "o", "0", "i", "1").Replace(capitalized+second) + "!"
	default:
		return fmt.Sprintf("%s%s%d", capitalized, strings.ToUpper(second[:1])+second[1:], year%10)
	}
}
