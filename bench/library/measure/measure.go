// Package measure times one client of the mock in one scenario, identically for all clients.
package measure

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// A Client has a function for each scenario, which is nil if the library does not have that feature.
type Client struct {
	// Complete and Stream send prompt as one user message, and return the complete response text.
	Complete, Stream func(ctx context.Context, prompt string) (string, error)
	// CompleteObject sends prompt with the schema of Review, and decodes the response.
	CompleteObject func(ctx context.Context, prompt string) (Review, error)
	// RunToolLoop sends history, which alternates between user and assistant messages, with the
	// tool LookUpSymbol. It executes the tool calls of RoundCount rounds, and returns the final text.
	RunToolLoop func(ctx context.Context, history []string) (string, error)
}

// Main prints the elapsed nanoseconds, the CPU nanoseconds and the allocations of one
// call in the scenario that the flags specify, or zeros if the client does not support it.
func Main(connect func(baseURL string) Client) {
	url := flag.String("url", "", "the mock's base URL")
	promptFile := flag.String("prompt", "", "the file that contains the prompt")
	mode := flag.String("mode", ModeText, "the kind of response to request")
	duration := flag.Duration("for", time.Second, "how long to measure")
	profileFile := flag.String("cpuprofile", "", "the file to write a CPU profile to")
	flag.Parse()
	prompt, err := os.ReadFile(*promptFile)
	if err != nil {
		log.Fatal(err)
	}
	runCall := connect(*url+"/"+*mode).selectCall(*mode, string(prompt))
	if runCall == nil {
		fmt.Println(0, 0, 0)
		return
	}
	repeatCall := func(minDuration time.Duration) (callCount int, elapsed time.Duration) {
		for start := time.Now(); elapsed < minDuration; callCount, elapsed = callCount+1, time.Since(start) {
			if err := runCall(context.Background()); err != nil {
				log.Fatal(err)
			}
		}
		return callCount, elapsed
	}

	repeatCall(*duration / 5) // warms up the connection, the pools and the heap
	if *profileFile != "" {
		startProfile(*profileFile)
		defer pprof.StopCPUProfile()
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	startCPUTime := getCPUTime()
	callCount, elapsed := repeatCall(*duration)
	cpuTime := getCPUTime() - startCPUTime
	runtime.ReadMemStats(&after)
	fmt.Println(int(elapsed)/callCount, int(cpuTime)/callCount, int(after.Mallocs-before.Mallocs)/callCount)
}

func startProfile(path string) {
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// selectCall returns a function that makes one call and checks its result, or nil.
func (c Client) selectCall(mode, prompt string) func(context.Context) error {
	switch {
	case mode == ModeText && c.Complete != nil:
		return bindTextCall(c.Complete, prompt, Word)
	case mode == ModeStream && c.Stream != nil:
		return bindTextCall(c.Stream, prompt, strings.Repeat(Word, Chunks))
	case mode == ModeToolLoop && c.RunToolLoop != nil:
		return bindTextCall(c.RunToolLoop, splitHistory(prompt), Word)
	case mode == ModeObject && c.CompleteObject != nil:
		expected := NewReview()
		return func(ctx context.Context) error {
			actual, err := c.CompleteObject(ctx, prompt)
			if err == nil && (actual.Summary != expected.Summary || !slices.Equal(actual.Findings, expected.Findings)) {
				return errors.New("the decoded object differs from the one that the mock sent")
			}
			return err
		}
	}
	return nil
}

func bindTextCall[Input any](sendRequest func(context.Context, Input) (string, error), input Input, expected string) func(context.Context) error {
	return func(ctx context.Context) error {
		actual, err := sendRequest(ctx, input)
		if err == nil && actual != expected {
			return fmt.Errorf("actual response of %d bytes, expected %d bytes", len(actual), len(expected))
		}
		return err
	}
}

// splitHistory divides text into an odd number of messages, so that the last one is the user's.
func splitHistory(text string) []string {
	const messageCount = 41
	history := make([]string, messageCount)
	for i := range history {
		history[i] = strings.ToValidUTF8(text[i*len(text)/messageCount:(i+1)*len(text)/messageCount], "")
	}
	return history
}
