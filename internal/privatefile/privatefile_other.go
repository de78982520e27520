//go:build !windows

package privatefile

import "os"

func publishExclusively(temporaryPath, path string) error { return os.Link(temporaryPath, path) }

func readShared(path string) ([]byte, error) { return os.ReadFile(path) }
