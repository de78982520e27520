package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/envfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
)

// ListUnsaved returns the settings that a process without this environment would
// lose, and the lines that add them to the settings file.
func (s *Settings) ListUnsaved() (values []Value, lines []string, err error) {
	candidates := s.Applied
	if !s.Source.isSet("EX_STATE_DIR") && s.Source.getenv("XDG_STATE_HOME") != "" {
		// Without this, the client's server would use another store, with a separate daily cap.
		candidates = append(slices.Clip(candidates), Value{Name: "EX_STATE_DIR", assignment: assignment{value: s.Storage.StateDirectory, needsEnvironment: true}})
	}
	for _, candidate := range candidates {
		if paths := s.getResolvedPaths(candidate); paths != nil {
			candidate.needsEnvironment = candidate.needsEnvironment || strings.Contains(candidate.value, "$")
			if candidate.needsEnvironment {
				if candidate.value, err = joinPaths(candidate.Name, paths); err != nil {
					return nil, nil, err
				}
			}
		}
		if saved := s.Source.file[candidate.Name]; !candidate.needsEnvironment || saved.value == candidate.value && !saved.needsEnvironment {
			continue
		}
		line, err := envfile.FormatLine(candidate.Name, candidate.value)
		if err != nil {
			return nil, nil, err
		}
		values, lines = append(values, candidate), append(lines, line)
	}
	return values, lines, nil
}

// getResolvedPaths returns the absolute paths in candidate, or nil if it can be saved unchanged.
// A relative path has a different base directory in the file than in the environment.
func (s *Settings) getResolvedPaths(candidate Value) []string {
	switch candidate.Name {
	case "EX_WORKSPACE_ROOTS":
		return s.Storage.WorkspaceRoots
	case "EX_STATE_DIR":
		return []string{s.Storage.StateDirectory}
	case "CUSTOM_MODELS_CONFIG_PATH":
		return []string{s.Providers.catalogFile.path}
	case "EX_TOOLCALL_LOG_PATH": // always relative to the working directory
		if strings.Contains(candidate.value, "$") {
			return []string{s.Logging.ToolCallPath}
		}
	}
	for _, instance := range s.Providers.All {
		for _, declared := range instance.Definition.Variables {
			if declared.Role == providers.CatalogFile && slices.Contains(strings.Fields(instance.formatNames(declared.Suffix)), candidate.Name) {
				return []string{instance.catalogFile.path}
			}
		}
	}
	return nil
}

// joinPaths returns an error if the settings file would parse the result as different paths.
func joinPaths(name string, paths []string) (string, error) {
	reserved := "$"
	if name == "EX_WORKSPACE_ROOTS" {
		reserved += rootSeparators
	}
	for _, path := range paths {
		if strings.ContainsAny(path, reserved) {
			return "", fmt.Errorf("cannot save %s, because the path %s contains one of the reserved characters %s", name, path, reserved)
		}
	}
	return strings.Join(paths, ","), nil
}
