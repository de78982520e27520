package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"time"
)

// A file is an archive member. It is in memory, because a Windows file system would lose its mode.
type file struct {
	name string
	data []byte
	mode fs.FileMode
}

func newRegularFile(name string, data []byte) file { return file{name, data, 0o644} }

func packTarGz(directory string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, member := range files {
		header := &tar.Header{Name: path.Join(directory, member.name), Mode: int64(member.mode), Size: int64(len(member.data)), ModTime: time.Now().Truncate(time.Second)}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(member.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

func packZip(directory string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, member := range files {
		header := &zip.FileHeader{Name: path.Join(directory, member.name), Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(member.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(member.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
