package patch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const byteOrderMark = "\uFEFF"

// A sourceFile maps offsets in the text that a model receives to offsets in the saved file.
type sourceFile struct {
	absolutePath string
	// text is UTF-8 with LF line endings and no byte-order mark. It is not redacted.
	text         string
	redactedText string
	// savedText is text with its byte-order mark and its saved line endings.
	savedText string
	// crlfOffsets are the offsets in text of each LF that is saved as CRLF.
	crlfOffsets []int
	// encoding converts savedText to the bytes that git apply compares.
	encoding encoding.Encoding
	// workTreeEncoding is the encoding to which git apply converts its output.
	workTreeEncoding encoding.Encoding
	hasInvalidUTF8   bool
}

// UnquotePath reverses [workspace.QuotePath].
func UnquotePath(displayPath string) string {
	if unquoted, err := strconv.Unquote(displayPath); err == nil && displayPath[0] == '"' {
		return unquoted
	}
	return displayPath
}

// readSourceFile reads the file at path, a display path, under the access rules of files.
func readSourceFile(ctx context.Context, files *workspace.Workspace, path string) (*sourceFile, error) {
	allowed, err := files.ReadFile(ctx, UnquotePath(path))
	if err != nil {
		return nil, err
	}
	var data []byte
	err = files.StreamFile(filepath.Dir(allowed.AbsolutePath), allowed.AbsolutePath, func(reader io.Reader, _ int64) (err error) {
		data, err = io.ReadAll(io.LimitReader(reader, workspace.MaxFileBytes))
		return err
	})
	if err != nil {
		return nil, err
	}
	attributes, err := readAttributes(ctx, allowed.AbsolutePath)
	if err != nil {
		return nil, err
	}
	if attributes.Filter != "" {
		return nil, fmt.Errorf("git passes it through the filter %q, so a patch may not match it; edit it manually", attributes.Filter)
	}
	file := &sourceFile{absolutePath: allowed.AbsolutePath, redactedText: allowed.Text, encoding: encoding.Nop, workTreeEncoding: encoding.Nop}
	if err := file.decodeContent(string(data), attributes.Encoding); err != nil {
		return nil, err
	}
	file.normalizeLineEndings()
	return file, nil
}

// findWorkTree returns the root from which git resolves a patch's paths in directory, or "".
func findWorkTree(directory string) string {
	for !git.IsWorkTreeRoot(directory) {
		if filepath.Dir(directory) == directory {
			return ""
		}
		directory = filepath.Dir(directory)
	}
	return directory
}

// makeRelativePath returns absolutePath relative to directory, with slashes, or "" if it is not inside.
func makeRelativePath(directory, absolutePath string) string {
	relativePath, err := filepath.Rel(directory, absolutePath)
	if err != nil || !filepath.IsLocal(relativePath) {
		return ""
	}
	return filepath.ToSlash(relativePath)
}

func readAttributes(ctx context.Context, absolutePath string) (git.Attributes, error) {
	root := findWorkTree(filepath.Dir(absolutePath))
	if root == "" {
		return git.Attributes{}, nil
	}
	path := makeRelativePath(root, absolutePath)
	attributes, err := git.Repository{Root: root}.ReadAttributes(ctx, []string{path})
	return attributes[path], err
}

// decodeContent sets savedText and the encodings. declaredEncoding is the working-tree-encoding attribute.
func (f *sourceFile) decodeContent(content, declaredEncoding string) (err error) {
	declaredEncoding = strings.TrimSuffix(strings.ToUpper(declaredEncoding), "-BOM")
	switch {
	case declaredEncoding != "" && declaredEncoding != "UTF-8":
		// Git converts such a file to UTF-8 before it applies a patch.
		if f.workTreeEncoding, err = htmlindex.Get(declaredEncoding); err != nil {
			return fmt.Errorf("its working-tree-encoding %s is not supported; edit it manually", declaredEncoding)
		}
		decoder := encoding.Decoder{Transformer: unicode.BOMOverride(f.workTreeEncoding.NewDecoder())}
		f.savedText, err = decoder.String(content)
		return err
	case strings.HasPrefix(content, "\xff\xfe"):
		f.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(content, "\xfe\xff"):
		f.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if f.savedText, err = f.encoding.NewDecoder().String(content); err != nil || f.encodeText(f.savedText) != content {
		return errors.New("it is not valid UTF-16; save it as UTF-8")
	}
	f.hasInvalidUTF8 = !utf8.ValidString(f.savedText)
	return nil
}

func (f *sourceFile) encodeText(text string) string {
	encoded, _ := f.encoding.NewEncoder().String(text) // UTF-16 represents every character
	return encoded
}

// normalizeLineEndings sets text and crlfOffsets, with the line ending rules of textfile.Decode.
func (f *sourceFile) normalizeLineEndings() {
	body := strings.TrimPrefix(f.savedText, byteOrderMark)
	if !strings.Contains(body, "\n") {
		f.text = strings.ReplaceAll(body, "\r", "\n")
		return
	}
	var text strings.Builder
	for line := range strings.Lines(body) {
		if content, hasCRLF := strings.CutSuffix(line, "\r\n"); hasCRLF {
			f.crlfOffsets = append(f.crlfOffsets, text.Len()+len(content))
			line = content + "\n"
		}
		text.WriteString(line)
	}
	f.text = text.String()
}

// convertOffset returns the offset in savedText that corresponds to offset in text.
func (f *sourceFile) convertOffset(offset int) int {
	markLength := len(f.savedText) - len(f.text) - len(f.crlfOffsets)
	precedingCRLFCount, _ := slices.BinarySearch(f.crlfOffsets, offset)
	return markLength + offset + precedingCRLFCount
}

// getLineEnding returns the saved ending of the line at offset, or of the previous line if it has none.
func (f *sourceFile) getLineEnding(offset int) string {
	index := strings.IndexByte(f.text[offset:], '\n')
	if index >= 0 {
		index += offset
	} else if index = strings.LastIndexByte(f.text, '\n'); index < 0 {
		return "\n"
	}
	return f.savedText[f.convertOffset(index):f.convertOffset(index+1)]
}

// convertLineEndings returns text with the line ending that the file has at offset.
func (f *sourceFile) convertLineEndings(text string, offset int) string {
	return strings.ReplaceAll(text, "\n", f.getLineEnding(offset))
}

// formatHunks returns the unified diff for edits, which are offsets in text and do not overlap.
func (f *sourceFile) formatHunks(oldLabel, newLabel string, edits []udiff.Edit) (hunks string, hasSecret bool, err error) {
	udiff.SortEdits(edits)
	var savedEdits []udiff.Edit
	var content strings.Builder
	var savedOffset int
	encodeUpTo := func(offset int) int {
		end := f.convertOffset(offset)
		content.WriteString(f.encodeText(f.savedText[savedOffset:end]))
		savedOffset = end
		return content.Len()
	}
	for _, edit := range edits {
		// The lines that an edit repeats unchanged keep their own endings.
		for _, change := range udiff.Lines(f.text[edit.Start:edit.End], edit.New) {
			start, end := edit.Start+change.Start, edit.Start+change.End
			savedEdits = append(savedEdits, udiff.Edit{Start: encodeUpTo(start), End: encodeUpTo(end), New: f.encodeText(f.convertLineEndings(change.New, start))})
		}
	}
	encodeUpTo(len(f.text))
	// Context lines cannot be redacted, so they are reduced to exclude a secret. Git requires at least one.
	for contextLines := udiff.DefaultContextLines; contextLines > 0; contextLines-- {
		hunks, err = udiff.ToUnified(oldLabel, newLabel, content.String(), savedEdits, contextLines)
		if hasSecret = f.containsSecretLine(hunks); !hasSecret {
			break
		}
	}
	return hunks, hasSecret, err
}

// containsSecretLine reports whether hunks contains a line of the file that redaction changes.
func (f *sourceFile) containsSecretLine(hunks string) bool {
	if !strings.Contains(f.redactedText, redactionMarker) {
		return false
	}
	redactedLines := strings.Split(f.redactedText, "\n") // redaction preserves line numbers
	for i, line := range strings.Split(f.text, "\n") {
		isRedacted := i < len(redactedLines) && line != redactedLines[i] && strings.Contains(redactedLines[i], redactionMarker)
		if isRedacted && strings.Contains(hunks, f.encodeText(line)) {
			return true
		}
	}
	return false
}
