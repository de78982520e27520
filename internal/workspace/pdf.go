package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/ex-mcp/ex-mcp-server/internal/pdftext"
)

// extractPDFText returns the unredacted text of file, or [ErrBinary] if it is not a PDF.
func (w *Workspace) extractPDFText(ctx context.Context, file source) (pdftext.Document, error) {
	const signatureBytes = 8
	var data []byte
	err := w.streamSource(file, func(reader io.Reader, size int64) error {
		buffered := bufio.NewReader(reader)
		if prefix, _ := buffered.Peek(signatureBytes); !pdftext.HasSignature(prefix) {
			return ErrBinary
		}
		if size > pdftext.MaxFileBytes {
			return pdftext.NewLimitError(pdftext.MaxFileBytes>>20, "MiB")
		}
		data = make([]byte, size)
		if _, err := io.ReadFull(buffered, data); err != nil {
			return fmt.Errorf("the read failed or the file size changed (%w); retry the call", err)
		}
		return nil
	})
	if err != nil {
		return pdftext.Document{}, err
	}
	return pdftext.ExtractText(ctx, data)
}
