package subprocess

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	maxOutputBytes = 64 << 20
	maxStderrBytes = 800
	// pipeCloseDelay limits the wait for a descendant that keeps stdin or stderr open.
	pipeCloseDelay = time.Second
)

// runProgram runs the program once. When it returns, the process group is killed and the directory is removed.
func (c *client) runProgram(ctx context.Context, request *provider.Request, result *runResult, emit func(provider.Event) bool) error {
	supportDirectory, err := os.MkdirTemp("", "ex-mcp-server-cli-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(supportDirectory)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command, err := c.prepareCommand(ctx, supportDirectory, request)
	if err != nil {
		return err
	}
	// Unlike with StdoutPipe, Wait does not close this pipe, so it can run while the output is read.
	outputReader, outputWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { outputReader.Close() })
	var stderr tailBuffer
	command.Stdout, command.Stderr = outputWriter, &stderr
	killGroup, err := startProcessGroup(command)
	outputWriter.Close()
	if err != nil {
		return fmt.Errorf("starting %s: %w", command.Path, err)
	}
	exitErrs := make(chan error, 1)
	go func() {
		exitErr := command.Wait()
		killGroup()
		exitErrs <- exitErr
	}()
	err = c.readEvents(outputReader, result, emit)
	if err != nil {
		cancel()
	}
	if exitErr := <-exitErrs; err == nil && !result.isComplete {
		return classifyFailure(fmt.Sprintf("%s ended without a response (%v): %s", c.program.command, cmp.Or(exitErr, errors.New("exit status 0")), stderr.content))
	}
	return err
}

// prepareCommand creates the support files and the working directory in supportDirectory.
func (c *client) prepareCommand(ctx context.Context, supportDirectory string, request *provider.Request) (*exec.Cmd, error) {
	path, err := exec.LookPath(cmp.Or(c.config.Path, c.program.command))
	if err != nil {
		return nil, fmt.Errorf("%w; install the npm package %s, or configure the program's path", err, c.program.npmPackage)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	model := cmp.Or(c.config.Model, c.program.defaultModel)
	input := c.program.buildInvocation(supportDirectory, model, cmp.Or(request.Effort, provider.EffortLow))
	if model != "" {
		input.arguments = append(input.arguments, "--model", model)
	}
	command := exec.CommandContext(ctx, path, input.arguments...)
	command.Dir, command.WaitDelay = filepath.Join(supportDirectory, "work"), pipeCloseDelay
	// A nil Env would inherit the complete environment.
	command.Env = slices.Concat([]string{"NO_COLOR=1"}, c.program.filterEnvironment(c.config.Environment), input.variables)
	command.Stdin = strings.NewReader(formatPrompt(request.Messages))
	err = os.Mkdir(command.Dir, 0o700)
	for name, content := range input.supportFiles {
		err = errors.Join(err, os.WriteFile(filepath.Join(supportDirectory, name), []byte(content), 0o600))
	}
	return command, err
}

// readEvents decodes the JSON lines of output until it ends. Other lines are the program's diagnostics.
func (c *client) readEvents(output io.Reader, result *runResult, emit func(provider.Event) bool) error {
	limitedOutput := &io.LimitedReader{R: output, N: maxOutputBytes}
	scanner := bufio.NewScanner(limitedOutput)
	scanner.Buffer(nil, maxOutputBytes+1)
	for scanner.Scan() {
		if limitedOutput.N == 0 {
			return fmt.Errorf("the output of %s exceeds the limit of %d MiB", c.program.command, maxOutputBytes>>20)
		}
		if !bytes.HasPrefix(scanner.Bytes(), []byte("{")) {
			continue
		}
		if err := c.program.decodeEvent(scanner.Bytes(), result); err != nil {
			return fmt.Errorf("decoding the output of %s: %w", c.program.command, err)
		}
		for _, event := range result.pendingEvents {
			if !emit(event) {
				return errIterationStopped
			}
		}
		result.pendingEvents = nil
	}
	return scanner.Err()
}

// A tailBuffer keeps the last maxStderrBytes that were written to it.
type tailBuffer struct{ content []byte }

func (b *tailBuffer) Write(data []byte) (int, error) {
	b.content = append(b.content, data...)
	b.content = b.content[max(len(b.content)-maxStderrBytes, 0):]
	return len(data), nil
}
