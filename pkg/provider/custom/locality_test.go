package custom_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func TestLocalityFollowsHostUnlessOverridden(t *testing.T) {
	client := openaicompat.WithHTTPClient(&http.Client{Transport: inMemoryTransport{routes{"/v1/models": `{"data":[{"id":"a"}]}`}}})
	for host, isPrivate := range map[string]bool{
		"localhost:1": true, "LOCALHOST.": true, "[::1]": true, "[::ffff:10.0.0.1]": true, "[fd00::1]": true, "192.168.0.2": true,
		"100.100.1.2": true, "ollama": true, "box.local": true, "host.docker.internal": true, "box.home.arpa": true,
		"192.0.2.1": false, "[2001:db8::1]": false, "3221225985": false, "api.example": false, "localhost.example": false,
		"10.0.0.1.example": false, "localhost@api.example": false,
	} {
		for _, testCase := range []struct {
			option   custom.Option
			expected bool
		}{{client, isPrivate}, {custom.WithLocal(true), true}, {custom.WithLocal(false), false}} {
			models, err := custom.New("http://"+host+"/v1", client, testCase.option).Models(t.Context())
			if err != nil || models[0].Local != testCase.expected || (models[0].Price != nil) != testCase.expected {
				t.Errorf("host %s: actual %+v, %v; expected Local and a zero price: %t", host, models, err, testCase.expected)
			}
		}
	}
}

func TestRelayedModelsAreNeverLocal(t *testing.T) {
	baseURL := startServer(t, routes{
		"/v1/models":      `{"data":[{"id":"gpt-oss:120b-cloud"},{"id":"copy:latest"},{"id":"shown:8b"},{"id":"qwen3:8b"}]}`,
		"/api/ps":         `{"models":[]}`,
		"/api/tags":       `{"models":[{"name":"copy:latest","remote_host":"https://relay.example"},{"name":"qwen3:8b"}]}`,
		"/api/show":       `{}`,
		"/api/show shown": `{"remote_host":"https://relay.example"}`,
		chatPath:          formatResponse(9),
	})
	client := custom.New(baseURL, custom.WithLocal(true))
	for modelID, expected := range map[string]bool{
		"qwen3:8b": true, "unlisted:1b": true, "": true,
		"gpt-oss:120b-cloud": false, "copy": false, "library/copy": false, "shown:8b": false, "unlisted:cloud": false, "Unlisted:1B-CLOUD": false,
	} {
		request := newRequest("Why?")
		request.Model = modelID
		response, err := provider.Complete(t.Context(), client, request)
		if err != nil || response.Model.Local != expected || response.Usage.Unpriced == expected {
			t.Errorf("model %q: actual %+v, %v; expected Local %t", modelID, response, err, expected)
		}
	}
}

func TestHostingIsDeclaredWithoutModelList(t *testing.T) {
	baseURL := startServer(t, routes{})
	local, hosted := custom.New(baseURL), custom.New(baseURL, custom.WithLocal(false))
	actual := []provider.Hosting{local.Hosting(""), local.Hosting("a"), local.Hosting("a:cloud"), hosted.Hosting(""), hosted.Hosting("a")}
	expected := []provider.Hosting{provider.HostingLocal, provider.HostingLocal, provider.HostingVendor, provider.HostingCustom, provider.HostingCustom}
	if !slices.Equal(actual, expected) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}

func TestRelayedModelIsNeverTheImplicitDefault(t *testing.T) {
	baseURL := startServer(t, routes{"/v1/models": `{"data":[{"id":"a:cloud"}]}`, chatPath: formatResponse(9)})
	if _, err := provider.Complete(t.Context(), custom.New(baseURL), newRequest("Why?")); !errors.Is(err, provider.ErrUnknownModel) {
		t.Errorf("without a default model: actual %v", err)
	}
	if _, err := provider.Complete(t.Context(), custom.New(baseURL, custom.WithDefaultModel("a:cloud")), newRequest("Why?")); err != nil {
		t.Errorf("with the relayed model as the default: actual %v", err)
	}
}
