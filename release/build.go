package main

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
)

const mainPackage = "./cmd/ex-mcp-server"

// A build is one version for one target. The manifest's template reads it.
type build struct{ Version, OS, Arch string }

// Program is the name of the executable.
func (b build) Program() string {
	if b.OS == "windows" {
		return "ex-mcp-server.exe"
	}
	return "ex-mcp-server"
}

// runGo runs the go command for the target. A native build uses Go's default
// for cgo: enabled, unless there is no C compiler or CGO_ENABLED is 0.
func (b build) runGo(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+b.OS, "GOARCH="+b.Arch), os.Stderr
	if b.OS != runtime.GOOS || b.Arch != runtime.GOARCH {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(bytes.TrimSpace(output)), nil
}

func (b build) compile() (program file, hasParsers bool, err error) {
	temporaryDirectory, err := os.MkdirTemp("", "ex-mcp-server-release")
	if err != nil {
		return file{}, false, err
	}
	defer os.RemoveAll(temporaryDirectory)
	path := filepath.Join(temporaryDirectory, b.Program())
	if _, err := b.runGo("build", "-trimpath", "-ldflags=-s -w -X main.version="+b.Version, "-o", path, mainPackage); err != nil {
		return file{}, false, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return file{}, false, err
	}
	data, err := os.ReadFile(path)
	return file{b.Program(), data, 0o755}, slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}), err
}
