package glm_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

var testMessages = []provider.Message{provider.User("Why?")}

func TestRequestFields(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.GLM)
	client := glm.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL), glm.WithSearchEngine("search_pro_sogou"))
	for expected, request := range map[string]provider.Request{
		`"model":"glm-5.3-flash"`:                  {},
		`"reasoning_effort":"low"`:                 {Effort: provider.EffortMinimal},
		`"reasoning_effort":"minimal"`:             {Effort: provider.EffortMinimal, Model: "glm-5.2"},
		`"thinking":{"type":"disabled"}`:           {Effort: provider.EffortMinimal, Model: "glm-4.7"},
		`"model":"glm-5"`:                          {Effort: provider.EffortMax, Model: "glm-5"},
		`"temperature":1,`:                         {Temperature: new(1.7)},
		`"do_sample":false`:                        {Temperature: new(0.001)},
		`"max_tokens":131072`:                      {MaxTokens: 1e6},
		`"response_format":{"type":"json_object"}`: {JSON: &provider.JSONFormat{Schema: []byte(`{}`)}},
		`"web_search":{"search_engine":"search_pro_sogou","count":10,"enable":true,"search_result":true}`: {WebSearch: true},
	} {
		request.Messages = testMessages
		_, err := provider.Complete(t.Context(), client, &request)
		if body := simulator.Exchanges()[len(simulator.Exchanges())-1].Body; err != nil || simulator.Stats().Rejected > 0 || !bytes.Contains(body, []byte(expected)) {
			t.Errorf("actual %v for %s, which should contain %s", err, body, expected)
		}
	}
}

func TestRejectedJSONModeIsDropped(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.GLM)
	simulator.SetScript(providertest.Replies(providertest.Reply{Err: provider.ErrBadRequest}, providertest.Reply{Text: "{}"}))
	response, err := provider.Complete(t.Context(), glm.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL)), &provider.Request{Messages: testMessages, JSON: &provider.JSONFormat{}})
	if err != nil || len(response.Notes) != 1 || simulator.Requests()[1].JSON != nil {
		t.Errorf("actual %+v, %v", response, err)
	}
}

func TestUnsupportedImagesAreNotSent(t *testing.T) {
	var oversizedImage bytes.Buffer
	if err := png.Encode(&oversizedImage, image.NewGray(image.Rect(0, 0, 6001, 1))); err != nil {
		t.Fatal(err)
	}
	simulator := providertest.NewSimulator(t, providertest.GLM)
	for _, testCase := range []struct {
		model, mime  string
		data         []byte
		expectedText string
	}{
		{"glm-5.3", "image/png", nil, "does not support image"}, {"", "image/gif", nil, "convert"},
		{"", "image/png", oversizedImage.Bytes(), "scale"}, {"", "image/jpeg", make([]byte, 5<<20), "scale"},
	} {
		request := &provider.Request{Model: testCase.model, Messages: []provider.Message{provider.User("See.", provider.Image{MIME: testCase.mime, Data: testCase.data})}}
		_, err := provider.Complete(t.Context(), glm.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL)), request)
		if !errors.Is(err, provider.ErrBadRequest) || !strings.Contains(err.Error(), testCase.expectedText) || simulator.Stats().Requests > 0 {
			t.Errorf("%s %s: actual %v", testCase.model, testCase.mime, err)
		}
	}
}

func TestErrorCodes(t *testing.T) {
	for _, testCase := range []struct {
		status   int
		body     string
		expected error
		attempts int
	}{
		{200, `{"code":1001,"msg":"令牌","success":false}`, provider.ErrAuth, 0},
		{400, `{"error":{"code":"1210","message":"tokens in request more than max tokens allowed"}}`, provider.ErrOverflow, 1},
		{400, `{"code":1211,"message":"模型不存在"}`, provider.ErrUnknownModel, 1},
		{400, `{"error":{"code":"1214","message":"invalid model parameter"}}`, provider.ErrBadRequest, 1},
		{403, `{"error":{"code":"1220"}}`, provider.ErrAuth, 1},
		{429, `{"error":{"code":"1113"}}`, provider.ErrBilling, 1},
		{429, `{"error":{"code":"1305"}}`, provider.ErrUnavailable, 3},
		{429, `{"error":{"code":"1308"}}`, provider.ErrBilling, 1},
		{429, `{"error":{"code":"1315"}}`, provider.ErrAuth, 1},
		{429, `{"error":{"code":"1321"}}`, provider.ErrBilling, 1},
		{500, `{"error":{"code":"1230"}}`, provider.ErrUnavailable, 3},
		{404, `{"error":"Not Found","path":"/v4/v1/chat/completions"}`, provider.ErrBadRequest, 1},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(testCase.status)
			fmt.Fprint(w, testCase.body)
		}))
		client := glm.New("a-key", openaicompat.WithBaseURL(server.URL), openaicompat.WithTimeouts(openaicompat.Timeouts{Backoff: time.Microsecond}))
		_, err := provider.Complete(t.Context(), client, &provider.Request{Messages: testMessages})
		if actual, ok := errors.AsType[*provider.Error](err); !ok || !errors.Is(err, testCase.expected) || actual.Attempts != testCase.attempts || strings.Contains(actual.Message, glm.CodingPlanURL) {
			t.Errorf("%+v: actual %#v", testCase, err)
		}
		server.Close()
	}
}

func TestLoweredOutputLimitIsNoted(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.GLM)
	response, err := provider.Complete(t.Context(), glm.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL)), &provider.Request{Messages: testMessages, MaxTokens: 5_000_000})
	if err != nil || !strings.Contains(strings.Join(response.Notes, " "), "at most 131072 tokens") {
		t.Errorf("actual %+v, %v", response, err)
	}
}
