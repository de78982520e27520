// Command replay passes recorded traffic through the adapters, and compares
// the results with an independent reading of the same recordings. It opens no connection.
//
//	go -C bench/replay run . [-v] DIRECTORY...
//
// It reads the YAML cassettes of VCR, VCR.py and go-vcr, and exits with status 1 if there is a mismatch.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
)

// hostCounts are the results for one recorded host.
type hostCounts struct{ responses, errors, nextRequests, modifiedByClient, skipped, mismatches int }

type report struct {
	countsByHost map[string]*hostCounts
	mismatches   []string
	skipped      []string
}

func main() {
	log.SetFlags(0)
	verbose := flag.Bool("v", false, "also list the skipped responses")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: replay [-v] DIRECTORY...")
	}
	result, err := replayDirectories(context.Background(), flag.Args())
	if err != nil {
		log.Fatal(err)
	}
	result.writeTable(os.Stdout, *verbose)
	if len(result.mismatches) > 0 {
		os.Exit(1)
	}
}

func replayDirectories(ctx context.Context, directories []string) (*report, error) {
	result := &report{countsByHost: map[string]*hostCounts{}}
	for _, directory := range directories {
		err := filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
			if extension := filepath.Ext(path); err != nil || entry.IsDir() || extension != ".yaml" && extension != ".yml" {
				return err
			}
			exchanges, err := readCassette(path)
			if err != nil {
				return fmt.Errorf("reading %s: %w", path, err)
			}
			result.replayCassette(ctx, path, exchanges)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(result.countsByHost) == 0 {
		return nil, fmt.Errorf("no cassette in %q contains a chat request", directories)
	}
	return result, nil
}

func (r *report) replayCassette(ctx context.Context, path string, exchanges []exchange) {
	for index, recorded := range exchanges {
		rowName := recorded.host + " " + protocolNames[recorded.protocol]
		if r.countsByHost[rowName] == nil {
			r.countsByHost[rowName] = new(hostCounts)
		}
		counts, location := r.countsByHost[rowName], fmt.Sprintf("%s #%d (%s)", path, index, recorded.host)
		expected := readReference(recorded)
		if expected.skipReason != "" {
			counts.skipped++
			r.skipped = append(r.skipped, location+": "+expected.skipReason)
			continue
		}
		session := newSession(recorded)
		response, err := session.replayResponse(ctx)
		normalized := *expected
		if recorded.protocol == responsesProtocol && response != nil {
			normalized.reasoning, response.Reasoning = removeWhitespace(expected.reasoning), removeWhitespace(response.Reasoning)
		}
		differences := compareResponse(&normalized, response, err)
		counts.responses++
		if expected.isError {
			counts.errors++
		}
		if recorded.protocol != chatProtocol {
			if acceptedValues := listAcceptedValues(recorded, exchanges[index+1:]); isThinkingModified(acceptedValues, expected) {
				counts.modifiedByClient++
			} else if len(acceptedValues) > 0 && err == nil {
				counts.nextRequests++
				_, _ = session.replayResponse(ctx, response.Message) // only the request matters
				differences = append(differences, compareOpaqueValues(acceptedValues, session.lastBody)...)
			}
		} else if accepted, found := findAcceptedMessage(exchanges[index+1:], recorded, expected); found && err == nil {
			counts.nextRequests++
			if isReasoningModified(accepted, expected) {
				counts.modifiedByClient++
			}
			differences = append(differences, compareNextRequest(accepted, session.buildNextMessage(ctx, response), expected)...)
		}
		if len(differences) > 0 {
			counts.mismatches++
			r.mismatches = append(r.mismatches, fmt.Sprintf("%s: %q", location, differences))
		}
	}
}

func (r *report) writeTable(output io.Writer, listsSkipped bool) {
	for _, mismatch := range r.mismatches {
		fmt.Fprintln(output, "mismatch:", mismatch)
	}
	for _, skipped := range r.skipped {
		if listsSkipped {
			fmt.Fprintln(output, "skipped:", skipped)
		}
	}
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	writeRow := func(name string, counts hostCounts) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", name, counts.responses, counts.errors, counts.nextRequests, counts.modifiedByClient, counts.skipped, counts.mismatches)
	}
	fmt.Fprintln(table, "host and protocol\tresponses\terrors\tnext requests\tmodified by client\tskipped\tmismatches")
	var total hostCounts
	for _, host := range slices.Sorted(maps.Keys(r.countsByHost)) {
		counts := *r.countsByHost[host]
		writeRow(host, counts)
		total = hostCounts{
			total.responses + counts.responses, total.errors + counts.errors, total.nextRequests + counts.nextRequests,
			total.modifiedByClient + counts.modifiedByClient, total.skipped + counts.skipped, total.mismatches + counts.mismatches,
		}
	}
	writeRow("total", total)
	table.Flush()
}
