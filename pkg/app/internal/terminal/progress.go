package terminal

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// Progress displays progress messages: on a terminal as one line that is
// redrawn, and otherwise as one line per message.
type Progress struct {
	output        *os.File
	isInteractive bool
	startTime     time.Time

	mu        sync.Mutex
	message   string
	isStopped bool
}

const (
	redrawInterval = 100 * time.Millisecond
	clearLine      = "\r\x1b[2K"
	// With wrapping disabled, the terminal truncates a long line to its width.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// StartProgress shows progress on out until Stop is called.
func StartProgress(output *os.File) *Progress {
	p := &Progress{output: output, isInteractive: supportsEscapes(output), startTime: time.Now(), message: "starting"}
	if p.isInteractive {
		time.AfterFunc(redrawInterval, p.redraw)
	}
	return p
}

// Update displays message.
func (p *Progress) Update(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if message = EscapeLine(message); !p.isInteractive && !p.isStopped && message != p.message {
		fmt.Fprintln(p.output, message)
	}
	p.message = message
}

// Stop clears the progress line. Nothing is written after it.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isStopped = true
	if p.isInteractive {
		fmt.Fprint(p.output, clearLine)
	}
}

func (p *Progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isStopped {
		return
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := time.Since(p.startTime)
	frame := frames[int(elapsed/redrawInterval)%len(frames)]
	fmt.Fprintf(p.output, clearLine+wrapOff+"%c %.0fs %s"+wrapOn, frame, elapsed.Seconds(), p.message)
	time.AfterFunc(redrawInterval, p.redraw)
}
