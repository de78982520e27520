package provider_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

type plainItem struct {
	Name   string   `json:"name"`
	Count  uint8    `json:"count"`
	Weight *float32 `json:"weight,omitempty"`
	IsNew  bool     `json:"is_new,omitzero"`
}

type plainOrder struct {
	Items  []plainItem `json:"items"`
	Matrix [][]int     `json:"matrix"`
	Gift   *plainItem  `json:"gift"`
}

// Plain types are decoded by a fast path, which must agree with the validator and encoding/json.
func TestDecodingAgreesWithTheGeneralValidator(t *testing.T) {
	schema, err := jsonschema.For[plainOrder](nil)
	if err != nil {
		t.Fatal(err)
	}
	validator, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var actual plainOrder
	tool, err := provider.NewTool("order", "", func(_ context.Context, order plainOrder) (string, error) {
		actual = order
		return "", nil
	})
	if err != nil {
		t.Fatal(err)
	}
	const valid = `{"items":[{"name":"a\"]}\\","count":1,"weight":1.5},{"is_new":true,"count":255,"name":"é"}],"matrix":[[1,-2],[]],"gift":null}`
	tokens := regexp.MustCompile(`"(\\.|[^"])*"|[\w.-]+|.`).FindAllString(valid, -1)
	replacements := append(strings.Fields(`null true 0 -1 256 1.0 1e2 1e99 01 - "" "1" [] {} [null] "Name" "n\u0061me" "other" "\ud83d" "\x"
		"count":2, "other":1, "gift":{"name":"b","count":0}, "items":[], "weight":null, {"name":"c"} {"name":"c","count":3} , : }`), "\"\xff\"", "\"\n\"", " \n", "\x00")
	random, acceptedCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 30_000 {
		mutated := slices.Clone(tokens)
		for range 1 + random.IntN(2) {
			start := random.IntN(len(mutated))
			end := min(start+[]int{0, 1, 1, 4}[random.IntN(4)], len(mutated))
			mutated = slices.Replace(mutated, start, end, []string{replacements[random.IntN(len(replacements))], ""}[random.IntN(4)/3])
		}
		text := strings.Join(mutated, "")
		var instance any
		var expected plainOrder
		isValid := json.Unmarshal([]byte(text), &instance) == nil && validator.Validate(instance) == nil && json.Unmarshal([]byte(text), &expected) == nil
		if _, err := tool.Run(t.Context(), text); (err == nil) != isValid || isValid && !reflect.DeepEqual(actual, expected) {
			t.Fatalf("%q: actual %+v with error %v, expected %+v with validity %v", text, actual, err, expected, isValid)
		}
		if isValid {
			acceptedCount++
		}
	}
	if acceptedCount < 1000 {
		t.Errorf("only %d mutations were valid, expected at least 1000", acceptedCount)
	}
}
