package openaicompat_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func TestModelFetchIsSharedAndDoesNotBlockStream(t *testing.T) {
	var fetchCount atomic.Int64
	fetchStarted, release := make(chan struct{}), make(chan struct{})
	client := newClient(startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			writeStream(w, okStream)
			return
		}
		if fetchCount.Add(1) == 1 {
			close(fetchStarted)
		}
		<-release
		fmt.Fprint(w, `{"data":[{"id":"new","context_length":7,"supports_image_in":false,"pricing":{"prompt":"-1","completion":"-1"}},{"id":"m","context_length":9}]}`)
	}))
	expected := []provider.Model{client.Catalog()[0], {ID: "new", Provider: "test", Window: 7}}
	expected[0].Window = 9
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			if actual, err := client.Models(t.Context()); err != nil || !cmp.Equal(actual, expected) {
				t.Errorf("actual %+v, %v", actual, err)
			}
		})
	}
	<-fetchStarted
	if _, err := streamRequest(t, client, newRequest()); err != nil {
		t.Error(err)
	}
	close(release)
	callers.Wait()
	if _, err := client.Models(t.Context()); err != nil || fetchCount.Load() != 1 || client.Catalog()[0].Window != 100000 {
		t.Errorf("actual %v after %d fetches, and the catalog %+v", err, fetchCount.Load(), client.Catalog())
	}
}

func TestFailedModelFetchIsCachedAndKeepsCatalog(t *testing.T) {
	var fetchCount atomic.Int64
	client := newClient(startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		fetchCount.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	for range 3 {
		if models, err := client.Models(t.Context()); err == nil || len(models) != 1 || fetchCount.Load() != 1 {
			t.Errorf("actual %+v, %v after %d fetches", models, err, fetchCount.Load())
		}
	}
}

func TestOverrides(t *testing.T) {
	entries, err := openaicompat.ParseCatalog([]byte(`{"_README": {}, "models": [
		{"model_name": "M", "provider": "Test", "context_window": 5, "aliases": ["quick"], "description": "unread"},
		{"model_name": " mine ", "provider": "test", "aliases": ["Quick"], "strengths": ["Fast"], "supports_images": false, "price": {"input": 3, "output": 4}},
		{"model_name": "m", "context_window": 6},
		{"model_name": "theirs", "provider": "other"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	fast := []provider.Strength{provider.Fast}
	expected := []provider.Model{
		{ID: "mine", Provider: "test", Aliases: []string{"Quick"}, Strengths: fast, Price: &provider.Price{Input: 3, Cached: 3, Output: 4}},
		{ID: "m", Provider: "test", Aliases: []string{}, Strengths: fast, Window: 5, Price: &provider.Price{Input: 1, Cached: 0.5, Output: 2}},
	}
	client := newInMemoryClient("", nil, openaicompat.WithCatalog(entries))
	if diff := cmp.Diff(expected, client.Catalog()); diff != "" {
		t.Error(diff)
	}
}

func TestInvalidCatalogErrors(t *testing.T) {
	for text, expected := range map[string]string{
		``:                        "line 1",
		"{\"models\": [\n{},\n]}": "line 3",
		`[{"model_name": "a"}]`:   `{"models"`,
		`{"models": [{"model_name": "a", "provider": "Z.ai"}]}`: "not a valid provider name",
		`{"model": []}`:                    `{"models"`,
		`{"models": [{"aliases": ["a"]}]}`: "model_name is missing",
		`{"models": [{"model_name": "a", "context_window": "8k"}]}`:   `model 1 "a": context_window must be of type int`,
		`{"models": [{"model_name": "a", "context_window": -1}]}`:     "negative",
		`{"models": [{"model_name": "a", "strengths": ["quick"]}]}`:   `"quick" is not one of`,
		`{"models": [{"model_name": "a", "price": {"prompt": 1.5}}]}`: "price requires input and output",
	} {
		if _, err := openaicompat.ParseCatalog([]byte(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, expected %q", text, err, expected)
		}
	}
}
