package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
)

// InvalidUTF8Note gives the cause and the fix for files whose Lossy field is true.
const InvalidUTF8Note = `not UTF-8, so each invalid byte was sent as \xNN; save as UTF-8, or declare working-tree-encoding in .gitattributes`

// The reasons to skip a file.
var (
	ErrBinary     = errors.New("binary file")
	ErrCredential = errors.New("credential file, which is never sent")
	ErrEncrypted  = fmt.Errorf("%w: git encrypts it with a filter", ErrCredential)

	errUnsupportedUnicode = errors.New("text in UTF-16 without a byte-order mark, or in UTF-32; save it as UTF-8")
	errFileTooLarge       = fmt.Errorf("larger than the limit of %d MiB for one file; send an excerpt", MaxFileBytes>>20)
	errSpecialFile        = errors.New("a pipe, socket or device, which is never read; save its output to a file")
)

// File is a text file that may be sent.
type File struct {
	Path         string // the result of [Workspace.DisplayPath]
	AbsolutePath string
	Text         string // decoded and redacted, with LF line endings
	Secrets      []secrets.Hit
	Class        Class
	Explicit     bool // the caller specified the file itself, not a directory or glob
	// LineRanges, if any, are the only lines of Text that the caller specified.
	LineRanges     []LineRange
	HasInvalidUTF8 bool // Text contains \xNN for bytes that are invalid in UTF-8
	// Omissions describes the pages of a PDF whose text is missing from Text.
	Omissions string
}

// Content is the decoded text of a file, with LF line endings and no redaction.
type Content struct {
	Text           string
	HasInvalidUTF8 bool
}

// A source is a regular file to be read.
type source struct {
	path       string
	boundary   string        // a directory that contains path, and that opening the file must not leave
	object     *storedObject // if set, the content is read from git
	isExplicit bool
	lineRanges string // as in [target]
	// dependencyDirectory is the ancestor of path that has a dependency name but no marker file.
	dependencyDirectory string
	attributes          git.Attributes
}

// newExplicitSource returns the source for a file that the caller specified.
// The source is also valid if the error is [ErrCredential].
func newExplicitSource(file location) (source, error) {
	explicit := source{path: file.path, boundary: filepath.Dir(file.path), object: file.object, isExplicit: true}
	switch {
	case secrets.IsCredentialFile(file.path) || secrets.IsCredentialFile(file.specifiedPath):
		return explicit, ErrCredential
	case file.mode.IsDir():
		return source{}, errors.New("a directory; specify a file")
	case !file.mode.IsRegular():
		return source{}, errSpecialFile
	}
	return explicit, nil
}

// openRegularFile does not block, leave boundary or follow a final symbolic link,
// even if the file was replaced after it was listed.
func openRegularFile(boundary, absolutePath string) (*os.File, int64, error) {
	var file *os.File
	err := errors.ErrUnsupported
	if containsPath(boundary, absolutePath) {
		file, err = openWithoutSymlinks(absolutePath)
	}
	hasNoSymlinks := err == nil
	if !hasNoSymlinks {
		if file, err = openInDirectory(boundary, absolutePath); err != nil {
			return nil, 0, err
		}
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || !hasNoSymlinks && !isDirectoryEntry(absolutePath, info) {
		file.Close()
		return nil, 0, errors.New("the file was replaced by a link or a special file")
	}
	return file, info.Size(), nil
}

func openInDirectory(directory, absolutePath string) (*os.File, error) {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	relativePath, _ := makeRelative(directory, absolutePath)
	return root.OpenFile(relativePath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// isDirectoryEntry reports whether absolutePath is file itself, and not a symbolic link to it.
func isDirectoryEntry(absolutePath string, file os.FileInfo) bool {
	entry, err := os.Lstat(absolutePath)
	return err == nil && os.SameFile(file, entry)
}

// ReadContent reads size bytes from reader and decodes them. encoding is the file's
// working-tree-encoding attribute, or "". If the file is binary or exceeds
// [MaxFileBytes], only a prefix is read.
func ReadContent(reader io.Reader, size int64, encoding string) (Content, error) {
	const prefixBytes = 256 << 10
	data := make([]byte, min(size, prefixBytes))
	_, err := io.ReadFull(reader, data)
	if err == nil && size > prefixBytes && size <= MaxFileBytes && (encoding != "" || textfile.DetectKind(data) != textfile.Binary) {
		data = append(data, make([]byte, size-prefixBytes)...)
		_, err = io.ReadFull(reader, data[prefixBytes:])
	}
	if err != nil {
		return Content{}, fmt.Errorf("the read failed or the file size changed (%w); retry the call", err)
	}
	data = convertToUTF8(data, encoding)
	kind := textfile.DetectKind(data)
	switch {
	case kind == textfile.Binary:
		return Content{}, ErrBinary
	case kind == textfile.UnsupportedUnicode:
		return Content{}, errUnsupportedUnicode
	case size > MaxFileBytes:
		return Content{}, errFileTooLarge
	}
	data = textfile.Decode(data)
	// There is no other reference to data, so it can become a string without a copy.
	return Content{unsafe.String(unsafe.SliceData(data), len(data)), kind == textfile.InvalidUTF8}, nil
}

// convertToUTF8 returns data unchanged if encoding is unknown or data is invalid in it.
func convertToUTF8(data []byte, encoding string) []byte {
	if encoding == "" {
		return data
	}
	// Git adds the suffix -BOM to the standard names.
	codec, err := htmlindex.Get(strings.TrimSuffix(strings.ToUpper(encoding), "-BOM"))
	if err != nil {
		return data
	}
	converted, _, err := transform.Bytes(unicode.BOMOverride(codec.NewDecoder()), data)
	if err != nil || !strings.HasPrefix(strings.ToUpper(encoding), "UTF-16") && bytes.Contains(converted, []byte("\uFFFD")) {
		return data
	}
	return converted
}

// streamSource passes the bytes of file to read, and returns its error.
func (w *Workspace) streamSource(file source, read func(reader io.Reader, size int64) error) error {
	if file.object != nil {
		var readErr error
		err := file.object.reader.ReadObject(file.object.id, func(reader io.Reader, size int64) { readErr = read(reader, size) })
		return cmp.Or(err, readErr)
	}
	return w.StreamFile(file.boundary, file.path, read)
}

// StreamFile passes the bytes of the file at absolutePath to read, and returns its error. It
// follows no symbolic link out of the directory boundary. The caller must check access.
func (w *Workspace) StreamFile(boundary, absolutePath string, read func(reader io.Reader, size int64) error) error {
	file, size, err := openRegularFile(boundary, absolutePath)
	if err != nil {
		return w.convertFileError(err)
	}
	defer file.Close()
	return read(file, size)
}

func (w *Workspace) readContent(file source) (content Content, err error) {
	encoding := file.attributes.Encoding
	if file.object != nil {
		encoding = "" // git stores UTF-8
	}
	err = w.streamSource(file, func(reader io.Reader, size int64) (err error) {
		content, err = ReadContent(reader, size, encoding)
		return err
	})
	return content, err
}

func (w *Workspace) readFile(fileSource source) (File, error) {
	content, err := w.readContent(fileSource)
	if err != nil {
		return File{}, err
	}
	file := fileSource.newUnredactedFile(content)
	w.finishFile(&file)
	return file, nil
}

func (s source) newUnredactedFile(content Content) File {
	return File{AbsolutePath: s.path, Text: content.Text, Explicit: s.isExplicit, HasInvalidUTF8: content.HasInvalidUTF8, Class: ClassifyFile(s.path, content.Text, s.attributes.Generated)}
}

// finishFile redacts file and sets its display path.
func (w *Workspace) finishFile(file *File) {
	file.Path = w.DisplayPath(file.AbsolutePath)
	file.Text, file.Secrets = w.config.Redactor.RedactFile(file.AbsolutePath, file.Text)
}

// EstimateMinimumTokens returns a lower bound on the tokens of text with line numbers. It does not allocate.
func EstimateMinimumTokens(text string) int {
	return EstimateMinimumTokensFromSize(len(text), strings.Count(text, "\n"))
}

// EstimateMinimumTokensFromSize is like [EstimateMinimumTokens], for a text with
// byteCount bytes and lineCount lines. It assumes 4 bytes per token, and 2 for line numbers.
func EstimateMinimumTokensFromSize(byteCount, lineCount int) int {
	digitCount := 0
	for power := 1; power <= lineCount; power *= 10 {
		digitCount += lineCount - power + 1
	}
	return byteCount/4 + digitCount/2
}
