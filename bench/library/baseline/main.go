// Command baseline measures net/http alone: it sends the prompt's bytes and
// discards the response, without encoding or decoding JSON.
package main

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

func main() {
	measure.Main(func(url string) measure.Client {
		postText := func(text string) error {
			response, err := http.Post(url+"/chat/completions", "text/plain", strings.NewReader(text))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			_, err = io.Copy(io.Discard, response.Body)
			return err
		}
		streamText, review := strings.Repeat(measure.Word, measure.Chunks), measure.NewReview()
		var historyText string
		return measure.Client{
			Complete:       func(_ context.Context, prompt string) (string, error) { return measure.Word, postText(prompt) },
			Stream:         func(_ context.Context, prompt string) (string, error) { return streamText, postText(prompt) },
			CompleteObject: func(_ context.Context, prompt string) (measure.Review, error) { return review, postText(prompt) },
			RunToolLoop: func(_ context.Context, history []string) (string, error) {
				if historyText == "" {
					historyText = strings.Join(history, "\n")
				}
				for range measure.RoundCount {
					if err := postText(historyText); err != nil {
						return "", err
					}
				}
				return measure.Word, nil
			},
		}
	})
}
