package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/envfile"
)

const (
	directoryName = "ex-mcp-server"
	maxFileBytes  = 16 << 20
)

// proxyNames are the variables that net/http also reads in lower case.
var proxyNames = []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}

// A Source contains the unparsed variables of the environment and the settings file.
type Source struct {
	// FilePath is the settings file in use, or empty if there is none.
	FilePath                        string
	HomeDirectory, ProjectDirectory string

	specifiedFilePath                      string // from ENV_FILE
	configDirectory, defaultStateDirectory string
	environment, file                      map[string]assignment
	// referencedNames contains each NAME that a value in the file uses as $NAME or ${NAME}.
	referencedNames map[string]bool
}

// An assignment is a value and its origin.
type assignment struct {
	value      string
	lineNumber int // in the settings file; zero for the environment
	// needsEnvironment is true if the value comes from the environment, directly or through ${NAME}.
	needsEnvironment bool
	hasInvalidBytes  bool
}

// newSource reads environ, which has the format of [os.Environ].
func newSource(environ []string) *Source {
	s := &Source{environment: map[string]assignment{}, file: map[string]assignment{}, referencedNames: map[string]bool{}}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		s.environment[name] = assignment{value: strings.TrimSpace(value), needsEnvironment: true}
	}
	maps.DeleteFunc(s.environment, isUnset)
	for _, name := range proxyNames {
		if lowerCase, isSet := s.environment[strings.ToLower(name)]; isSet && s.getenv(name) == "" {
			s.environment[name] = lowerCase
		}
	}
	s.findDirectories()
	return s
}

func (s *Source) findDirectories() {
	s.HomeDirectory, s.ProjectDirectory = s.getenv("HOME"), s.getenv("CLAUDE_PROJECT_DIR")
	switch runtime.GOOS {
	case "windows":
		s.HomeDirectory = s.getenv("USERPROFILE")
		s.configDirectory = joinAbsolute(s.getenv("APPDATA"), directoryName)
		s.defaultStateDirectory = joinAbsolute(s.getenv("LOCALAPPDATA"), directoryName)
	case "darwin":
		s.configDirectory = joinAbsolute(s.HomeDirectory, "Library", "Application Support", directoryName)
		s.defaultStateDirectory = joinAbsolute(s.configDirectory, "state")
	default:
		s.configDirectory = cmp.Or(joinAbsolute(s.getenv("XDG_CONFIG_HOME"), directoryName), joinAbsolute(s.HomeDirectory, ".config", directoryName))
		s.defaultStateDirectory = cmp.Or(joinAbsolute(s.getenv("XDG_STATE_HOME"), directoryName), joinAbsolute(s.HomeDirectory, ".local", "state", directoryName))
	}
}

// joinAbsolute joins elements to base. It returns "" if base is empty or relative.
func joinAbsolute(base string, elements ...string) string {
	if !filepath.IsAbs(base) {
		return ""
	}
	return filepath.Join(base, filepath.Join(elements...))
}

// findFile sets FilePath. It never searches the working directory, where a
// cloned repository could redirect the user's key to its own URL.
func (s *Source) findFile() (err error) {
	programPath, _ := os.Executable()
	candidates := []string{joinAbsolute(s.configDirectory, ".env"), joinAbsolute(filepath.Dir(programPath), ".env")}
	if value := s.getenv("ENV_FILE"); value != "" {
		if s.specifiedFilePath, err = s.expandPath(value, ""); err != nil {
			return fmt.Errorf("ENV_FILE %w", err)
		}
		// There is no fallback, because another file may allow more providers and directories.
		candidates = []string{s.specifiedFilePath}
	}
	if index := slices.IndexFunc(candidates, isFile); index >= 0 {
		s.FilePath = candidates[index]
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() || os.IsPermission(err)
}

func (s *Source) readFile() error {
	if s.FilePath == "" {
		return nil
	}
	data, err := readLimitedFile(s.FilePath)
	if err != nil {
		return fmt.Errorf("cannot read the settings file: %w", err)
	}
	entries, err := envfile.Parse(data)
	for _, entry := range entries {
		current := assignment{value: entry.Value, lineNumber: entry.LineNumber, hasInvalidBytes: entry.HasInvalidBytes}
		if target, isSet := s.lookup(parseReference(entry.Value)); isSet && parseReference(entry.Value) != "" {
			current = target
			current.lineNumber = entry.LineNumber
		}
		s.file[entry.Name] = current
		os.Expand(entry.Value, func(name string) string {
			s.referencedNames[name] = true
			return ""
		})
	}
	maps.DeleteFunc(s.file, isUnset)
	if err != nil {
		return fmt.Errorf("%s, %w", s.FilePath, err)
	}
	return nil
}

func readLimitedFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s exceeds the size limit of %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

// parseReference returns NAME if value is ${NAME}, and otherwise "".
func parseReference(value string) string {
	if strings.HasPrefix(value, "${") && strings.IndexByte(value, '}') == len(value)-1 {
		return value[2 : len(value)-1]
	}
	return ""
}

// isUnset reports whether the value is empty, a sample file's placeholder, or an unresolved
// ${...}. An unresolved reference in a restriction counts as set, so that validation rejects it.
func isUnset(name string, current assignment) bool {
	if reference := parseReference(current.value); reference != "" {
		isRestriction := strings.HasSuffix(name, "_URL") || strings.HasSuffix(name, "_ROOTS") || strings.HasPrefix(name, "EX_MAX_") ||
			strings.Contains(name, "ALLOW") || strings.HasSuffix(name, "_PROVIDERS") || strings.HasSuffix(name, "_LOCAL")
		referencedName, _, _ := strings.Cut(strings.TrimPrefix(reference, "env:"), ":") // as in ${env:NAME} and ${NAME:-}
		return !isRestriction || strings.HasPrefix(reference, "user_config.") || referencedName == name
	}
	value := strings.ToLower(current.value)
	return value == "" || strings.HasPrefix(value, "your") && (strings.HasSuffix(value, "here") || strings.HasSuffix(value, "key"))
}

func (s *Source) getenv(name string) string { return s.environment[name].value }

// lookup returns the assignment of name. The environment overrides the file.
func (s *Source) lookup(name string) (assignment, bool) {
	if current, isSet := s.environment[name]; isSet {
		return current, true
	}
	current, isSet := s.file[name]
	return current, isSet
}

func (s *Source) isSet(name string) bool {
	_, isSet := s.lookup(name)
	return isSet
}

// listNames returns the sorted names of all variables that are set.
func (s *Source) listNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.environment)), maps.Keys(s.file))
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Source) describeOrigin(current assignment) string {
	if current.lineNumber == 0 {
		return "the environment"
	}
	return fmt.Sprintf("%s, line %d", s.FilePath, current.lineNumber)
}

// describeVariable returns name and the origin of its value, as the subject of a message.
func (s *Source) describeVariable(name string) string {
	current, _ := s.lookup(name)
	return name + " (from " + s.describeOrigin(current) + ")"
}

// expandPath expands ~ and $NAME in path, and makes it absolute. A relative path
// is resolved against base, or against the working directory if base is empty.
func (s *Source) expandPath(path, base string) (string, error) {
	var err error
	path = os.Expand(path, func(name string) string {
		current, isSet := s.lookup(name)
		if !isSet {
			err = errors.New("contains a $ reference to an unset variable; set that variable, or write the full path")
		}
		return current.value
	})
	if s.HomeDirectory == "" && strings.HasPrefix(path, "~") {
		err = errors.New("starts with ~, but the home directory is unknown")
	}
	if path = workspace.ExpandHome(path, s.HomeDirectory); !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	absolutePath, absErr := filepath.Abs(path)
	return absolutePath, cmp.Or(err, absErr)
}

// resolvePath expands a path in the value of the variable name. A relative path
// in the settings file is resolved against that file's directory.
func (s *Source) resolvePath(name, path string) (string, error) {
	if current, _ := s.lookup(name); current.lineNumber > 0 {
		return s.expandPath(path, filepath.Dir(s.FilePath))
	}
	return s.expandPath(path, "")
}

// WritePath returns the path of the settings file in use, or the path for a new one.
func (s *Source) WritePath() string {
	return cmp.Or(s.FilePath, s.specifiedFilePath, filepath.Join(s.configDirectory, ".env"))
}

// GetClientEnvFile returns the ENV_FILE value that a client must pass, or "" if the server
// finds the file without it. willWrite reports whether the file is about to be written.
func (s *Source) GetClientEnvFile(willWrite bool) string {
	// A client may not pass XDG_CONFIG_HOME to the server.
	if s.getenv("XDG_CONFIG_HOME") != "" && (willWrite || s.FilePath != "") {
		return s.WritePath()
	}
	return s.specifiedFilePath
}
