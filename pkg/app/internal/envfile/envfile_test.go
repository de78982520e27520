package envfile

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeysRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const alphabet = `ab9Z$#\=:{}._-/+%!`
	for range 2000 {
		key := "k"
		for range random.IntN(12) {
			key += string(alphabet[random.IntN(len(alphabet))])
		}
		formatted, err := FormatLine("KEY", key)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range []string{"KEY=" + key, `export key = "` + key + `" # note`, formatted} {
			if entries, err := Parse([]byte(line)); err != nil || !slices.Equal(entries, []Entry{{Name: "KEY", Value: key, LineNumber: 1}}) {
				t.Fatalf("Parse(%q) = %v, %v", line, entries, err)
			}
		}
	}
}

func TestFormatLineRejectsLineBreaks(t *testing.T) {
	for _, value := range []string{"a\nB=c", "a'\nB='c", "a\rb"} {
		if line, err := FormatLine("KEY", value); err == nil {
			t.Errorf("FormatLine(%q) = %q, expected an error", value, line)
		}
	}
}
