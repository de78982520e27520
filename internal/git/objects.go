package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// objectReaderIdleTimeout is the time after which an unused [ObjectReader] ends its process.
const objectReaderIdleTimeout = 200 * time.Millisecond

// ErrObjectMissing is the error for an object that is not in the object database.
var ErrObjectMissing = errors.New("the git object is missing, as in a partial clone; run git diff once to fetch it")

// ReadBatchObject reads one object from the output of "git cat-file --batch" and
// passes its content to read, which need not consume all of it.
func ReadBatchObject(batch *bufio.Reader, read func(content io.Reader, size int64)) error {
	header, err := batch.ReadString('\n')
	if err != nil {
		return err
	}
	size, err := parseObjectSize(header)
	if err != nil {
		return err
	}
	content := io.LimitReader(batch, size)
	read(content, size)
	if _, err = io.Copy(io.Discard, content); err == nil {
		_, err = batch.Discard(1) // the newline after the content
	}
	return err
}

// parseObjectSize parses the header "ID TYPE SIZE" or "ID missing".
func parseObjectSize(header string) (int64, error) {
	_, lastField, _ := strings.CutLast(strings.TrimSpace(header), " ")
	if lastField == "missing" {
		return 0, ErrObjectMissing
	}
	size, err := strconv.ParseInt(lastField, 10, 62)
	if err != nil || size < 0 {
		return 0, NewParseError(header)
	}
	return size, nil
}

// An ObjectReader reads objects on demand through one git process. The process
// ends when it is idle, so there is no Close method. It is safe for concurrent use.
type ObjectReader struct {
	Repository Repository

	mutex   sync.Mutex
	process *batchProcess
}

type batchProcess struct {
	stdin     io.Writer
	stdout    *bufio.Reader
	kill      context.CancelFunc
	idleTimer *time.Timer
}

// ReadObject passes the content of the object id to read, which need not consume all of it.
func (o *ObjectReader) ReadObject(id string, read func(content io.Reader, size int64)) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.process == nil || !o.process.idleTimer.Stop() {
		var err error
		if o.process, err = o.Repository.startBatchProcess(); err != nil {
			return err
		}
	}
	process := o.process
	process.idleTimer.Reset(commandTimeout)
	_, err := io.WriteString(process.stdin, id+"\n")
	if err == nil {
		err = ReadBatchObject(process.stdout, read)
	}
	if err != nil && !errors.Is(err, ErrObjectMissing) {
		process.kill()
		o.process = nil
		return fmt.Errorf("git cat-file failed for object %s (%w); in a partial clone, fetch the object first", id, err)
	}
	process.idleTimer.Reset(objectReaderIdleTimeout)
	return err
}

func (r Repository) startBatchProcess() (*batchProcess, error) {
	ctx, kill := context.WithCancel(context.Background())
	command := r.newCommand(ctx, []string{"cat-file", "--batch"})
	stdin, err := command.StdinPipe()
	var stdout io.Reader
	if err == nil {
		stdout, err = startCommand(command)
	}
	if err != nil {
		kill()
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = command.Wait() }) // the process was killed, so its status is irrelevant
	return &batchProcess{stdin, bufio.NewReaderSize(stdout, 64<<10), kill, time.AfterFunc(commandTimeout, kill)}, nil
}

// A TreeEntry is a file, symbolic link or submodule of a revision or of the index.
type TreeEntry struct {
	Path, Mode, ObjectID string
	Size                 int64 // 0 if the object is missing
}

// ListTree returns the entries of revision, or of the index if revision is empty.
// For a path with a merge conflict, it returns the current branch's version.
func (r Repository) ListTree(ctx context.Context, revision string) ([]TreeEntry, error) {
	arguments, idField := []string{"ls-tree", "-r", "-z", "--full-tree", revision}, 2
	if revision == "" {
		arguments, idField = []string{"ls-files", "-z", "--stage"}, 1
	}
	records, err := r.ReadRecords(ctx, arguments...)
	if err != nil {
		return nil, err
	}
	entries := make([]TreeEntry, 0, len(records))
	for _, record := range records {
		metadata, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(metadata)
		if len(fields) != 3 {
			return nil, NewParseError(record)
		}
		if revision != "" || fields[2] == "0" || fields[2] == "2" {
			entries = append(entries, TreeEntry{Path: path, Mode: fields[0], ObjectID: fields[idField]})
		}
	}
	r.setSizes(ctx, entries)
	return entries, ctx.Err()
}

// setSizes sets the Size of each entry. If git fails, as it can in a partial
// clone, the remaining sizes stay 0 and reading the objects reports the error.
func (r Repository) setSizes(ctx context.Context, entries []TreeEntry) {
	var ids strings.Builder
	for _, entry := range entries {
		ids.WriteString(entry.ObjectID + "\n")
	}
	_ = r.StreamOutput(ctx, strings.NewReader(ids.String()), func(stdout io.Reader) error {
		headers := bufio.NewScanner(stdout)
		for i := 0; i < len(entries) && headers.Scan(); i++ {
			entries[i].Size, _ = parseObjectSize(headers.Text())
		}
		return headers.Err()
	}, "cat-file", "--batch-check", "--buffer")
}
