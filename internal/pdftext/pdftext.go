// Package pdftext extracts the text of a PDF.
//
// github.com/digitorus/pdf parses the file structure, decrypts and decompresses. Its text extraction
// is not used, because it ignores ToUnicode maps and form XObjects, and prints to stdout.
package pdftext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/digitorus/pdf"
)

// MaxFileBytes is the size limit of a PDF.
const MaxFileBytes = 64 << 20

const (
	maxPageCount         = 5000
	maxTextBytes         = 16 << 20
	maxDecodedBytes      = 128 << 20 // of all streams; a form XObject counts once for each use
	maxObjectStreamBytes = 4 << 20
	maxNestingDepth      = 32 // of the page tree, and of form XObjects
	extractionTimeout    = 20 * time.Second
)

// ErrTooLarge is wrapped by the error for a PDF that exceeds a limit.
var ErrTooLarge = errors.New("split the PDF, or send an excerpt as text")

var errEncrypted = errors.New("encrypted PDF that needs a password or an unsupported security handler; save an unencrypted copy")

// NewLimitError returns the error for a PDF that exceeds limit, measured in unit.
func NewLimitError(limit int, unit string) error {
	return fmt.Errorf("PDF exceeds the limit of %d %s; %w", limit, unit, ErrTooLarge)
}

// A Document is the result of [ExtractText].
type Document struct {
	// Text has a line such as "[page 1]" before each page.
	Text string
	// Omissions describes the pages whose text is missing or incomplete. It is empty if there are none.
	Omissions string
}

// HasSignature reports whether prefix is the start of a PDF.
func HasSignature(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte("%PDF-")) }

// An extractor contains the state of one [ExtractText] call.
type extractor struct {
	ctx          context.Context
	data         *bytes.Reader
	decodedBytes int
	fonts        map[fontKey]*font
	text         strings.Builder
	pageCount    int
	hasText      bool
	omissions    omissions
}

// ExtractText returns the text of the PDF in data, which it may modify. It fails if no page has decodable text.
func ExtractText(ctx context.Context, data []byte) (document Document, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, extractionTimeout, NewLimitError(int(extractionTimeout.Seconds()), "seconds for text extraction"))
	defer cancel()
	defer func() {
		if value := recover(); value != nil { // the library reports some syntax errors by panicking
			document, err = Document{}, newDamageError(fmt.Errorf("%v", value))
		}
	}()
	removeASCII85Terminators(data)
	e := &extractor{ctx: ctx, data: bytes.NewReader(data), fonts: map[fontKey]*font{}}
	reader, err := pdf.NewReader(e, int64(len(data)))
	if err == nil {
		err = e.extractPages(reader)
	}
	switch {
	case ctx.Err() != nil:
		return Document{}, context.Cause(ctx)
	case errors.Is(err, ErrTooLarge):
		return Document{}, err
	case reader == nil && bytes.Contains(data, []byte("/Encrypt")):
		return Document{}, errEncrypted
	case err != nil:
		return Document{}, newDamageError(err)
	case !e.hasText:
		return Document{}, fmt.Errorf("PDF without extractable text: %s", e.omissions.formatReason())
	}
	return Document{Text: e.text.String(), Omissions: e.omissions.formatReason()}, nil
}

// newDamageError omits the message of cause, which can quote unredacted content of the file.
func newDamageError(cause error) error { return damageError{cause} }

type damageError struct{ cause error }

func (e damageError) Error() string {
	return "damaged or unsupported PDF, whose structure cannot be parsed; export it again, or send its text"
}
func (e damageError) Unwrap() error { return e.cause }

// removeASCII85Terminators replaces each "~>" that ends a stream with spaces, because the library's decoder rejects it.
func removeASCII85Terminators(data []byte) {
	if bytes.Contains(data, []byte("/ASCII85Decode")) {
		for _, match := range regexp.MustCompile(`~>\s*endstream`).FindAllIndex(data, -1) {
			copy(data[match[0]:], "  ")
		}
	}
}

// ReadAt fails after the timeout, which stops the library.
func (e *extractor) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := e.ctx.Err(); err != nil {
		return 0, err
	}
	return e.data.ReadAt(buffer, offset)
}

func (e *extractor) extractPages(reader *pdf.Reader) error {
	if err := checkObjectStreams(reader); err != nil {
		return err
	}
	root := reader.Trailer().Key("Root").Key("Pages")
	if root.Key("Kids").Len() == 0 {
		return errors.New("the page tree is empty")
	}
	return e.walkPageTree(root, pdf.Value{}, 0)
}

// checkObjectStreams rejects a decompression bomb before the library parses it without a limit.
func checkObjectStreams(reader *pdf.Reader) error {
	entries := reader.Xref()
	for id := range entries {
		if entries[id].Stream() != entries[0].Stream() { // the object is inside an object stream, which object 0 never is
			continue
		}
		if object, err := reader.GetObject(uint32(id)); err == nil && object.Key("Type").Name() == "ObjStm" {
			if size, _ := io.CopyN(io.Discard, object.Reader(), maxObjectStreamBytes+1); size > maxObjectStreamBytes {
				return NewLimitError(maxObjectStreamBytes>>20, "MiB for one object stream")
			}
		}
	}
	return nil
}

func (e *extractor) walkPageTree(node, resources pdf.Value, depth int) error {
	if depth > maxNestingDepth {
		return errors.New("the page tree has a cycle")
	}
	if own := node.Key("Resources"); !own.IsNull() {
		resources = own
	}
	children := node.Key("Kids")
	if children.Kind() != pdf.Array {
		return e.appendPage(node, resources)
	}
	for i := 0; i < children.Len() && e.ctx.Err() == nil; i++ {
		if err := e.walkPageTree(children.Index(i), resources, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (e *extractor) appendPage(page, resources pdf.Value) error {
	if e.pageCount++; e.pageCount > maxPageCount {
		return NewLimitError(maxPageCount, "pages")
	}
	interpreter := newInterpreter(e)
	err := interpreter.runPage(page, resources)
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	text := strings.TrimSpace(interpreter.text.String())
	switch {
	case err != nil:
		text = e.omissions.addPage(damagedPage, e.pageCount)
	case interpreter.undecodedCount*4 > interpreter.glyphCount:
		text = e.omissions.addPage(undecodablePage, e.pageCount)
	case text == "":
		text = e.omissions.addPage(emptyPage, e.pageCount)
	default:
		if e.hasText = true; interpreter.undecodedCount > 0 {
			e.omissions.addPage(partlyDecodedPage, e.pageCount)
		}
	}
	fmt.Fprintf(&e.text, "[page %d]\n%s\n", e.pageCount, text)
	return nil
}

// readStream returns the decoded content of stream, and counts it towards maxDecodedBytes.
func (e *extractor) readStream(stream pdf.Value) ([]byte, error) {
	if stream.Kind() != pdf.Stream {
		return nil, errors.New("a stream object is missing")
	}
	data, err := io.ReadAll(io.LimitReader(stream.Reader(), int64(maxDecodedBytes-e.decodedBytes+1)))
	if e.decodedBytes += len(data); e.decodedBytes > maxDecodedBytes {
		return nil, NewLimitError(maxDecodedBytes>>20, "MiB of decompressed content")
	}
	if errors.Is(err, io.ErrUnexpectedEOF) && len(data) == 0 && stream.Key("Length").Int64() == 0 {
		return nil, nil // an empty stream has no zlib header
	}
	return data, err
}
