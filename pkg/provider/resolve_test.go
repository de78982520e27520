package provider_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestResolveOnAPlainProvider(t *testing.T) {
	fake := &providertest.Fake{
		Known: []provider.Model{
			{ID: "old", Retired: true, Strengths: []provider.Strength{provider.Fast}},
			{ID: "deep", Aliases: []string{"pro", "quick"}, Strengths: []provider.Strength{provider.Deep}},
			{ID: "quick", Strengths: []provider.Strength{provider.Fast}},
		},
		Listed: []provider.Model{{ID: "vision", Images: true}},
	}
	for _, testCase := range []struct {
		needs    provider.Needs
		expected string
		explicit bool
	}{
		{provider.Needs{}, "quick", false},
		{provider.Needs{Model: "AUTO", Deep: true}, "deep", false},
		{provider.Needs{Images: true}, "vision", false},
		{provider.Needs{Current: &provider.Model{ID: "deep", Provider: "fake"}}, "deep", false},
		{provider.Needs{Model: "PRO"}, "deep", true},
		{provider.Needs{Model: "quick"}, "quick", true},
		{provider.Needs{Model: "Llama3.2:8b"}, "Llama3.2:8b", true},
	} {
		decision, err := provider.Resolve(t.Context(), fake, testCase.needs)
		if err != nil || decision.Models[0].ID != testCase.expected || decision.Models[0].Provider != "fake" || decision.Explicit != testCase.explicit {
			t.Errorf("%+v: received %+v and %v, expected %s", testCase.needs, decision, err, testCase.expected)
		}
	}
}

func TestResolveWithoutAList(t *testing.T) {
	unreachable := &providertest.Fake{ListErr: provider.ErrUnavailable}
	if _, err := provider.Resolve(t.Context(), unreachable, provider.Needs{}); !errors.Is(err, provider.ErrUnavailable) {
		t.Errorf("with no name: %v", err)
	}
	if _, err := provider.Resolve(t.Context(), unreachable, provider.Needs{Model: "tiny"}); err != nil {
		t.Errorf("with a name: %v", err)
	}
	textOnly := &providertest.Fake{Known: []provider.Model{{ID: "text-only"}}}
	if _, err := provider.Resolve(t.Context(), textOnly, provider.Needs{Images: true}); !errors.Is(err, provider.ErrUnknownModel) {
		t.Errorf("without image support: %v", err)
	}
}

func TestNeedsOfARequest(t *testing.T) {
	request := &provider.Request{Model: "m", Messages: []provider.Message{
		provider.User("first", provider.Image{}), provider.User("last"), {Role: provider.RoleTool, Text: "a result"},
	}}
	expected := provider.Needs{Model: "m", Words: "last", Images: true, Tokens: provider.EstimateRequest(request), Search: provider.SearchDisabled}
	if actual := request.Needs(); !reflect.DeepEqual(actual, expected) {
		t.Errorf("received %+v, expected %+v", actual, expected)
	}
	if request.WebSearch = true; request.Needs().Search != provider.SearchEnabled {
		t.Error("WebSearch did not set SearchEnabled")
	}
}
