package mcptools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func ExampleToolset_SendChat() {
	tools := mcptools.New(&providertest.Fake{Script: providertest.Say("Use a mutex.")})
	result, err := tools.SendChat(context.Background(), mcptools.ChatRequest{Prompt: "Mutex or channel?"})
	fmt.Println(result.Content, err)

	_, err = tools.SendChat(context.Background(), mcptools.ChatRequest{ContinuationID: result.ContinuationID})
	fmt.Println(errors.Is(err, mcptools.ErrInvalidArguments), err)
	// Output:
	// Use a mutex. <nil>
	// true bad arguments: prompt is required
}

func ExampleToolset_ReviewCode() {
	model := &providertest.Fake{Script: providertest.Say(`{"summary": "One defect.", "completed": true, "findings": [
		{"severity": "high", "title": "Divides by zero", "file": "mean.py", "line": 1, "quote": "sum(xs) / len(xs)"}]}`)}
	result, err := mcptools.New(model).ReviewCode(context.Background(), mcptools.ReviewRequest{
		Attachments: []mcptools.Attachment{{Name: "mean.py", Content: "mean = lambda xs: sum(xs) / len(xs)\n"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.VerdictAt(mcptools.High), result.Analysis.Findings[0].Title)
	// Output: findings Divides by zero
}

func ExampleToolset_RequestConsensus() {
	tools := mcptools.New(&providertest.Fake{Script: providertest.Say("It needs no server.\nPosition: for")})
	result, err := tools.RequestConsensus(context.Background(), mcptools.ConsensusRequest{
		Prompt: "Store the threads in SQLite.",
		Models: []mcptools.ConsensusModel{{Model: "fake-model", Stance: "for"}, {Model: "fake-model", Stance: "against"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(result.Responses), result.Tally().Agreement)
	// Output: 2 unanimous
}

func ExampleToolset_TraceCode() {
	tools := mcptools.New(&providertest.Fake{}, mcptools.WithRoots("."))
	result, err := tools.TraceCode(context.Background(), mcptools.TraceRequest{Target: "deriveInputSchema", Direction: "callers", Depth: 1})
	if err != nil {
		log.Fatal(err)
	}
	for _, edge := range result.Trace().Edges {
		fmt.Println(edge.Caller, "calls", edge.Callee)
	}
	// Output: mcptools.WithTool calls mcptools.deriveInputSchema
}

func ExampleWithTool() {
	type input struct {
		Files []string `json:"files" jsonschema:"The files to summarize"`
	}
	summarizeFiles := func(ctx context.Context, call *mcptools.CallContext, in input) (string, error) {
		result, err := call.SendPrompt(ctx, "Use one sentence.", mcptools.Input{Prompt: "Summarize the files.", Files: in.Files})
		if err != nil {
			return "", err
		}
		return result.Content, nil
	}
	model := &providertest.Fake{Script: providertest.Say("It declares errors.")}
	tools := mcptools.New(model, mcptools.WithRoots("."), mcptools.WithTool("summarize", "Summarizes files.", summarizeFiles))
	result := tools.Call(context.Background(), "summarize", json.RawMessage(`{"files": ["errors.go"]}`), nil)
	fmt.Println(result.Content, result.Coverage.FilesSent)
	// Output: It declares errors. 1
}

func ExampleWithToolPrefix() {
	tools := mcptools.New(&providertest.Fake{}, mcptools.WithTools("chat"), mcptools.WithToolPrefix("ex_"))
	for _, definition := range tools.Definitions() {
		fmt.Println(definition.Name)
	}
	// Output:
	// ex_chat
	// ex_result
}
