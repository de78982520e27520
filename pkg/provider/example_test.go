package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log"
	"log/slog"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func ExampleComplete() {
	// Replace the fake with an adapter, such as kimi.New(key), or with a router.
	p := &providertest.Fake{Script: providertest.Replies(providertest.Call("clock", "{}"), providertest.Reply{Text: "It is noon."})}

	clock := provider.Tool{
		Name:        "clock",
		Description: "Tell the time.",
		Parameters:  json.RawMessage(`{"type":"object"}`),
		Run: func(context.Context, string) (provider.ToolResult, error) {
			return provider.ToolResult{Text: "12:00"}, nil
		},
	}
	response, err := provider.Complete(context.Background(), p, &provider.Request{
		Messages: []provider.Message{provider.User("What time is it?")},
		Tools:    []provider.Tool{clock},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range response.Messages() {
		fmt.Printf("%s: %q\n", m.Role, m.Text)
	}
	// Output:
	// assistant: ""
	// tool: "12:00"
	// assistant: "It is noon."
}

func ExampleRun() {
	p := &providertest.Fake{Script: providertest.Replies(providertest.Reply{Text: "one two six", ChunkSize: 4})}

	request := &provider.Request{Messages: []provider.Message{provider.User("Count.")}}
	for event, err := range provider.Run(context.Background(), p, request) {
		if err != nil {
			log.Fatal(err)
		}
		if event.Kind == provider.EventText {
			fmt.Printf("[%s]", event.Text)
		}
	}
	// Output: [one ][two ][six]
}

func ExampleError() {
	p := &providertest.Fake{Script: providertest.Replies(providertest.Reply{Err: provider.ErrBilling})}

	_, err := provider.Complete(context.Background(), p, &provider.Request{Messages: []provider.Message{provider.User("Hello")}})
	if providerErr, ok := errors.AsType[*provider.Error](err); ok && errors.Is(err, provider.ErrBilling) {
		fmt.Println("add credit to your account at", providerErr.Provider)
	}
	// Output: add credit to your account at fake
}

func ExampleBudget() {
	ctx := context.Background()
	model := provider.Model{ID: "expensive", Price: &provider.Price{Input: 2, Output: 10}}
	request := &provider.Request{Messages: []provider.Message{provider.User("Hello")}, MaxTokens: 30_000}

	budget := &provider.Budget{Limit: provider.Cost{USD: 0.5}}
	_, err := budget.Reserve(ctx, request.Cost(model), request.Cost(model))
	fmt.Println(err)

	reservations, err := budget.Reserve(ctx, request.Cost(model))
	if err != nil {
		log.Fatal(err)
	}
	request.Reservation = reservations[0]
	if _, err := provider.Complete(ctx, &providertest.Fake{Known: []provider.Model{model}}, request); err != nil {
		log.Fatal(err)
	}
	for _, charge := range budget.Charges() {
		fmt.Printf("%s: $%.6f\n", charge.Model, charge.Usage.CostUSD)
	}
	// Output:
	// the call is estimated at up to $0.6000, over its cap of $0.5
	// expensive: $0.000062
}

func ExampleCompleteObject() {
	p := &providertest.Fake{Script: providertest.Say(`{"name": "Oslo", "population": 717710}`)}

	type City struct {
		Name       string `json:"name"`
		Population int    `json:"population" jsonschema:"the number of residents"`
	}
	request := &provider.Request{Messages: []provider.Message{provider.User("Describe Norway's capital.")}}
	city, _, err := provider.CompleteObject[City](context.Background(), p, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", city)
	// Output: {Name:Oslo Population:717710}
}

func ExampleNewTool() {
	p := &providertest.Fake{Script: providertest.Replies(providertest.Call("add", `{"A":2,"B":3}`), providertest.Reply{Text: "It is 5."})}

	add, err := provider.NewTool("add", "Adds two integers.", func(_ context.Context, input struct{ A, B int }) (int, error) {
		return input.A + input.B, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	request := &provider.Request{Messages: []provider.Message{provider.User("What is 2+3?")}, Tools: []provider.Tool{add}}
	for event, err := range provider.Run(context.Background(), p, request) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Kind == provider.EventToolResult:
			fmt.Println(event.Result.Call.Name, "returned", event.Result.Text)
		case event.Kind == provider.EventRoundEnd:
			fmt.Println("tool calls in this round:", len(event.Round.ToolCalls))
		}
	}
	// Output:
	// tool calls in this round: 1
	// add returned 5
	// tool calls in this round: 0
}

func ExampleTool_deferred() {
	p := &providertest.Fake{Script: providertest.Replies(providertest.Call("deploy", "{}"), providertest.Reply{Text: "It is deployed."})}

	deploy, _ := provider.NewTool("deploy", "Deploys the service.", func(context.Context, struct{}) (string, error) { return "ok", nil })
	deploy.Deferred = true
	request := &provider.Request{Messages: []provider.Message{provider.User("Deploy it.")}, Tools: []provider.Tool{deploy}}
	response, err := provider.Complete(context.Background(), p, request)
	for err == nil && len(response.DeferredCalls) > 0 {
		call := response.DeferredCalls[0]
		fmt.Println("approving", call.Name)
		request.Messages = append(request.Messages, response.Messages()...)
		request.Approvals = map[string]bool{call.ID: true}
		response, err = provider.Complete(context.Background(), p, request)
	}
	fmt.Println(response.Text, err)
	// Output:
	// approving deploy
	// It is deployed. <nil>
}

func ExampleRequest_stopWhen() {
	p := &providertest.Fake{Script: providertest.Replies(providertest.Call("poll", "{}"))}

	poll, _ := provider.NewTool("poll", "Returns the job status.", func(context.Context, struct{}) (string, error) { return "running", nil })
	response, err := provider.Complete(context.Background(), p, &provider.Request{
		Messages: []provider.Message{provider.User("Wait for the job.")},
		Tools:    []provider.Tool{poll},
		StopWhen: func(partial *provider.Response) bool { return len(partial.Messages()) >= 4 },
	})
	fmt.Println(response.Paused, len(response.Messages()), err)
	// Output: true 4 <nil>
}

func ExampleComplete_retry() {
	p := &providertest.Fake{Script: providertest.Replies(
		providertest.Call("pay", "{}"), providertest.Reply{Err: provider.ErrUnavailable}, providertest.Reply{Text: "It is paid."})}

	pay, _ := provider.NewTool("pay", "Pays the invoice.", func(context.Context, struct{}) (string, error) {
		fmt.Println("paying")
		return "ok", nil
	})
	request := &provider.Request{Messages: []provider.Message{provider.User("Pay it.")}, Tools: []provider.Tool{pay}}
	response, err := provider.Complete(context.Background(), p, request)
	if errors.Is(err, provider.ErrUnavailable) {
		request.Messages = append(request.Messages, response.Messages()...) // keeps the completed tool call
		response, err = provider.Complete(context.Background(), p, request)
	}
	fmt.Println(response.Text, err)
	// Output:
	// paying
	// It is paid. <nil>
}

func ExampleApplyMiddleware() {
	setSeed := func(next provider.StreamFunc) provider.StreamFunc {
		return func(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
			modified := *request
			modified.Seed = new(int64(7))
			return next(ctx, &modified)
		}
	}
	fake := &providertest.Fake{}
	p := provider.ApplyMiddleware(fake, provider.LogRequests(slog.New(slog.DiscardHandler)), setSeed)

	if _, err := provider.Complete(context.Background(), p, &provider.Request{Messages: []provider.Message{provider.User("Hello")}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(*fake.Requests()[0].Seed)
	// Output: 7
}

func ExamplePanicError() {
	p := &providertest.Fake{Script: providertest.Replies(providertest.Call("parse", "{}"))}

	parse, _ := provider.NewTool("parse", "Parses the input.", func(context.Context, struct{}) (string, error) { panic("not implemented") })
	_, err := provider.Complete(context.Background(), p, &provider.Request{Messages: []provider.Message{provider.User("Parse it.")}, Tools: []provider.Tool{parse}})
	if panicErr, ok := errors.AsType[*provider.PanicError](err); ok {
		fmt.Println(panicErr.Tool, panicErr.Value)
	}
	// Output: parse not implemented
}
