package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// An exchange is one recorded chat request and its response.
type exchange struct {
	host         string
	protocol     protocol
	requestBody  []byte
	request      recordedRequest
	status       int
	responseBody []byte
}

// A recordedMessage is a request or a response in any of the cassette formats.
type recordedMessage struct {
	URI, URL, Method string
	Code             int
	Status           yaml.Node // a number, a string, or a mapping with a code
	Body             yaml.Node
	ParsedBody       yaml.Node `yaml:"parsed_body"`
}

type interaction struct{ Request, Response recordedMessage }

func readCassette(path string) (exchanges []exchange, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var cassette struct {
		Interactions     []interaction
		HTTPInteractions []interaction `yaml:"http_interactions"`
	}
	if err := yaml.Unmarshal(data, &cassette); err != nil {
		return nil, err
	}
	for _, recorded := range append(cassette.Interactions, cassette.HTTPInteractions...) {
		requestURL := cmp.Or(recorded.Request.URI, recorded.Request.URL)
		if detectProtocol(requestURL) == "" || strings.EqualFold(recorded.Request.Method, "get") {
			continue
		}
		current := exchange{protocol: detectProtocol(requestURL), host: parseHost(requestURL), status: recorded.Response.getStatus()}
		requestBody, err := recorded.Request.decodeBody()
		if err != nil {
			return nil, err
		}
		current.requestBody = requestBody
		_ = json.Unmarshal(requestBody, &current.request) // some cassettes omit the request body
		if current.responseBody, err = recorded.Response.decodeBody(); err != nil {
			return nil, err
		}
		exchanges = append(exchanges, current)
	}
	return exchanges, nil
}

// parseHost does not use net/url, because recorders replace parts of a URL with placeholders such as <REGION>.
func parseHost(requestURL string) string {
	if _, remainder, found := strings.Cut(requestURL, "://"); found {
		requestURL = remainder
	}
	host, _, _ := strings.Cut(requestURL, "/")
	return host
}

func (m *recordedMessage) getStatus() int {
	status, _ := strconv.Atoi(cmp.Or(findChild(&m.Status, "code"), &m.Status).Value)
	return cmp.Or(m.Code, status)
}

// findChild returns the value of key in a mapping node, or nil.
func findChild(node *yaml.Node, key string) *yaml.Node {
	for index := 0; node.Kind == yaml.MappingNode && index+1 < len(node.Content); index += 2 {
		if node.Content[index].Value == key {
			return node.Content[index+1]
		}
	}
	return nil
}

func (m *recordedMessage) decodeBody() ([]byte, error) {
	node := cmp.Or(findChild(&m.Body, "content"), findChild(&m.Body, "string"), &m.Body)
	if m.ParsedBody.Kind != 0 {
		node = &m.ParsedBody
	}
	if node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode {
		var value any
		if err := node.Decode(&value); err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	if !strings.HasSuffix(node.Tag, "binary") {
		return []byte(node.Value), nil
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
	if reader, gzipErr := gzip.NewReader(bytes.NewReader(data)); err == nil && gzipErr == nil {
		return io.ReadAll(reader)
	}
	return data, err
}
