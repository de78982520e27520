package workspace

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// ErrImageFormat is wrapped by the error for data that is not a supported image.
var ErrImageFormat = errors.New("not a PNG, JPEG, GIF or WebP image; convert it to one of those formats")

var errImageTooLarge = fmt.Errorf("larger than the limit of %d MiB; reduce its resolution", MaxImageBytes>>20)

// ReadImage returns the PNG, JPEG, GIF or WebP image at path, which can also be a data: URL.
func (w *Workspace) ReadImage(path string) (mimeType string, data []byte, err error) {
	if len(path) > 5 && strings.EqualFold(path[:5], "data:") {
		_, encoded, isBase64 := strings.Cut(path, ";base64,")
		if !isBase64 {
			return "", nil, errors.New("image data: a data URL must have the form data:image/png;base64,DATA")
		}
		path = "data"
		data, err = readImageData(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)), int64(len(encoded)/4*3))
	} else {
		data, err = readImageFile(w, path)
	}
	if err == nil {
		mimeType = http.DetectContentType(data)
		switch mimeType {
		case "image/png", "image/jpeg", "image/gif", "image/webp":
			return mimeType, data, nil
		}
		err = ErrImageFormat
	}
	return "", nil, fmt.Errorf("image %.200s: %w", QuotePath(path), err)
}

func readImageFile(w *Workspace, path string) (data []byte, err error) {
	if strings.Contains(path, "://") {
		return nil, errors.New("a URL is not fetched; specify a path or a data URL")
	}
	file, err := w.findSource(context.Background(), path) // git's command timeout bounds the attribute lookup
	if err != nil {
		return nil, err
	}
	err = w.streamSource(file, func(reader io.Reader, size int64) (err error) {
		data, err = readImageData(reader, size)
		return err
	})
	return data, err
}

func readImageData(reader io.Reader, estimatedSize int64) ([]byte, error) {
	if estimatedSize > MaxImageBytes+2 { // base64 padding adds up to two bytes to the estimate
		return nil, errImageTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, estimatedSize+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(reader, MaxImageBytes+1)); err != nil {
		return nil, fmt.Errorf("cannot be read (%w); check that it is not truncated, and that a data URL contains valid base64", err)
	}
	if data.Len() > MaxImageBytes {
		return nil, errImageTooLarge
	}
	return data.Bytes(), nil
}
