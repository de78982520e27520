package args_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
)

type member struct{ Model, Stance string }

type values struct {
	Text    string
	Count   int
	On      bool
	Mode    string
	Files   []string
	Members []member
}

func declareArguments(v *values) *args.Set {
	var s args.Set
	s.Add("text", &v.Text, args.Text(), "Words").ListWithDescription()
	s.Add("count", &v.Count, args.Int(1, 9), "")
	s.Add("on", &v.On, args.Bool(), "")
	s.Add("mode", &v.Mode, args.OneOf("low", "high"), "").Inherit()
	s.Add("files", &v.Files, args.List(args.Name()), "").List()
	s.Add("members", &v.Members, args.List(args.Object("model", func([]string) {}, func(s *args.Set, m *member) {
		s.Add("model", &m.Model, args.Name(), "").Require()
		s.Add("stance", &m.Stance, args.Name(), "")
	})), "")
	return &s
}

func TestDecodeAcceptsStringEncodedValues(t *testing.T) {
	for raw, expected := range map[string]values{
		``:                                    {},
		`null`:                                {},
		`{"count":null,"on":"","files":[""]}`: {},
		`{"count":"3","on":"TRUE"}`:           {Count: 3, On: true},
		`{"count":"null","on":"None","text":"null"}`:               {Text: "null"},
		`{"count":3.0,"mode":" High "}`:                            {Count: 3, Mode: "high"},
		`{"text":42}`:                                              {Text: "42"},
		`"{\"count\":2}"`:                                          {Count: 2},
		`{"files":"a b.go"}`:                                       {Files: []string{"a b.go"}},
		`{"files":"[id]/page.tsx"}`:                                {Files: []string{"[id]/page.tsx"}},
		`{"files":"[\"a\", \"b\"]"}`:                               {Files: []string{"a", "b"}},
		`{"members":"x"}`:                                          {Members: []member{{Model: "x"}}},
		`{"members":["x","{\"model\":\"y\",\"stance\":\"for\"}"]}`: {Members: []member{{Model: "x"}, {"y", "for"}}},
	} {
		var actual values
		if _, err := declareArguments(&actual).Decode([]byte(raw)); err != nil {
			t.Errorf("%s: %v", raw, err)
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s:\n%s", raw, diff)
		}
	}
}

func TestDecodeReportsEveryError(t *testing.T) {
	unknown, err := declareArguments(new(values)).Decode([]byte(`{"count":1.5,"on":"maybe","mode":"mid","files":[{}],"members":[{}],"z":1,"a":2}`))
	expected := "count must be an integer from 1 to 9\non must be true or false\nmode must be one of low, high\n" +
		"files item 1 must be a string of at most 8,192 bytes\nmembers item 1 is invalid: model is required"
	if err == nil || err.Error() != expected || strings.Join(unknown, ",") != "a,z" {
		t.Errorf("actual %v, %v", unknown, err)
	}
}

func TestOnlyAbsentArgumentsAreInherited(t *testing.T) {
	first := declareArguments(new(values))
	if _, err := first.Decode([]byte(`{"mode":"high","count":2}`)); err != nil {
		t.Fatal(err)
	}
	for raw, expected := range map[string]string{`{}`: "high", `{"mode":"low"}`: "low"} {
		var actual values
		later := declareArguments(&actual)
		_, err := later.Decode([]byte(raw))
		if later.Inherit(first.InheritedValues()); err != nil || actual.Mode != expected || actual.Count != 0 {
			t.Errorf("%s: actual %+v, %v", raw, actual, err)
		}
	}
}

func TestSchemaContainsOnlyListedArguments(t *testing.T) {
	expected := `{"type":"object","properties":{"text":{"type":"string","description":"Words"},"files":{"type":"array","items":{"type":"string"}}}}`
	if actual := string(declareArguments(new(values)).Schema()); actual != expected {
		t.Errorf("actual %s", actual)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"count":"NaN"}`, `{"count":1e999}`, `[1]`, `"`, ` {"files":"[[]]"}`, `{"members":[1,"{"]}`, strings.Repeat(`{"text":`, 20_000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		var actual values
		if _, err := declareArguments(&actual).Decode([]byte(raw)); err == nil && strings.TrimSpace(raw) != "" && !json.Valid([]byte(raw)) {
			t.Errorf("accepted %q", raw)
		}
		if actual.Count < 0 || actual.Count > 9 {
			t.Errorf("count is %d", actual.Count)
		}
	})
}
