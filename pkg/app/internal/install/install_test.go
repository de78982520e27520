package install

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var testOptions = Options{ProgramPath: `C:\R&D tools\ex.exe`}

// register installs into the configuration file at path, and returns the output.
func register(clientName, path string, options Options) (string, error) {
	client, _ := FindClient(clientName)
	client.findConfig = func() (string, error) { return path, nil }
	var output strings.Builder
	err := client.Register(&output, options, func() error { return nil })
	return output.String(), err
}

const (
	originalConfig = `{
  "zoom": 1.10,
  "mcpServers": {
    "other": {"command": "café", "id": 12345678901234567890}
  },
  "after": true
}
`
	editedConfig = `{
  "zoom": 1.10,
  "mcpServers": {
    "other": {"command": "café", "id": 12345678901234567890},
    "ex": {
      "command": "C:\\R&D tools\\ex.exe",
      "args": ["serve"]
    }
  },
  "after": true
}
`
)

func writeConfig(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestOtherContentIsPreserved(t *testing.T) {
	convertToCRLF := strings.NewReplacer("\n", "\r\n").Replace
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(convertToCRLF(originalConfig))
	for content, expected := range map[string]string{originalConfig: editedConfig, "\uFEFF" + originalConfig: editedConfig, convertToCRLF(originalConfig): convertToCRLF(editedConfig), utf16: convertToCRLF(editedConfig)} {
		path := writeConfig(t, content)
		_, err := register("cursor", path, testOptions)
		backups, _ := filepath.Glob(path + ".*.bak")
		backup := strings.Join(backups, ",")
		if diff := cmp.Diff(expected, readFile(path)); err != nil || diff != "" || readFile(backup) != content {
			t.Errorf("error %v, backup %q, config:\n%s", err, readFile(backup), diff)
		}
		if output, err := register("cursor", path, testOptions); err != nil || !strings.Contains(output, "already") {
			t.Errorf("a second run changed it (%v)", err)
		}
	}
}

func TestInvalidConfigIsNotChanged(t *testing.T) {
	for content, cause := range map[string]string{
		"{\n// note\n}": "line 2", "{\"a\": 1,\n\n}": "line 3", `{"a": "C:\Users"}`: "backslash", `{} {}`: "line 1", `{"a":`: "line 1",
		`[]`: "not a JSON object", `{"mcpServers": []}`: `"mcpServers", which is not`, "{\"a\": \"caf\xe9\"}": "UTF-8", "{\x00}\x00": "UTF-8",
	} {
		path := writeConfig(t, content)
		_, err := register("cursor", path, testOptions)
		if files, _ := os.ReadDir(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), cause) || readFile(path) != content || len(files) != 1 {
			t.Errorf("%q produced %v, expected %q and no change", content, err, cause)
		}
	}
}

func TestSymbolicLinkIsPreserved(t *testing.T) {
	target, link := writeConfig(t, originalConfig), filepath.Join(t.TempDir(), "link.json")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	if _, err := register("cursor", link, testOptions); err != nil || readFile(target) != editedConfig {
		t.Errorf("error %v, target %s", err, readFile(target))
	}
}

func TestAddEntryPreservesRandomConfigs(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	keys := []string{"mcpServers", "ex", "env", "other", `"}`}
	var generateObject func(depth int) map[string]any
	generateObject = func(depth int) map[string]any {
		members := map[string]any{}
		for range random.IntN(4) {
			if key := keys[random.IntN(len(keys))]; depth < 3 {
				members[key] = generateObject(depth + 1)
			} else {
				members[key] = "text, with } and \""
			}
		}
		return members
	}
	for range 500 {
		expected := generateObject(0)
		content, _ := json.MarshalIndent(expected, "", strings.Repeat("\t", random.IntN(2)))
		entry := expected
		for _, key := range keys[:2] {
			if entry[key] == nil {
				entry[key] = map[string]any{}
			}
			entry = entry[key].(map[string]any)
		}
		entry["command"], entry["args"] = testOptions.ProgramPath, []any{"serve"}

		var actual map[string]any
		edited, _, err := standardFormat.addEntry(content, testOptions)
		if err != nil || json.Unmarshal(edited, &actual) != nil || !cmp.Equal(expected, actual) {
			t.Fatalf("%s became %s (%v)", content, edited, err)
		}
	}
}

func TestOpencodeFormats(t *testing.T) {
	for _, testCase := range []struct {
		config    string
		entryPath []string
	}{
		{"", []string{"mcp", "ex"}},
		{"{\n  /* a } */ \"mcp\": {\"other\": {\"type\": \"remote\",},}, // comment\n}\n// comment", []string{"mcp", "ex"}},
		{"{\"mcp\": { // comment\n}}", []string{"mcp", "ex"}},
		{`{"mcp": {"servers": {"type": "local"}}}`, []string{"mcp", "ex"}},
		{`{"mcp": {"servers": {"other": {}}}}`, []string{"mcp", "servers", "ex"}},
	} {
		path := writeConfig(t, testCase.config)
		if _, err := register("opencode", path, Options{ProgramPath: "/bin/ex", EnvFile: "/settings"}); err != nil {
			t.Fatal(err)
		}
		edited := readFile(path)
		standardJSON, err := validateJSON([]byte(edited), true)
		const expected = `{"type":"local","command":["/bin/ex","serve"],"environment":{"ENV_FILE":"/settings"}}`
		actual := strings.Join(strings.Fields(string(getMember(standardJSON, testCase.entryPath...))), "")
		if err != nil || actual != expected || strings.Count(edited, "// comment") != strings.Count(testCase.config, "// comment") {
			t.Errorf("%q became %s (%v)", testCase.config, edited, err)
		}
	}
	if _, err := register("opencode", writeConfig(t, "{\n\"key\": unquotedsecret}"), testOptions); err == nil ||
		!strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "unquotedsecret") {
		t.Errorf("invalid JSON produced %v", err)
	}
}

func TestClassifyEntry(t *testing.T) {
	for entry, expected := range map[string]entryKind{
		`null`:                                                    noEntry,
		`{"command": "/old/path/ex-mcp-server"}`:                  ownEntry,
		`{"command": "D:\\EX.EXE"}`:                               ownEntry,
		`{"command": ["ex-mcp-server", "serve"]}`:                 ownEntry,
		`{"command": "docker", "args": ["run", "ex-mcp-server"]}`: otherEntry,
		`{"command": ["npx", "other"]}`:                           otherEntry,
		`{"command": []}`:                                         otherEntry,
		`{"url": "http://127.0.0.1:1/mcp"}`:                       otherEntry,
	} {
		if actual := classifyEntry([]byte(entry), testOptions.ProgramPath); actual != expected {
			t.Errorf("classifyEntry(%s) = %d, expected %d", entry, actual, expected)
		}
	}
}

func TestConfigIsUnchangedIfSettingsCannotBeSaved(t *testing.T) {
	path, saveErr := writeConfig(t, originalConfig), errors.New("read-only file system")
	client := Client{format: standardFormat, findConfig: func() (string, error) { return path, nil }}
	if err := client.Register(io.Discard, testOptions, func() error { return saveErr }); !errors.Is(err, saveErr) || readFile(path) != originalConfig {
		t.Errorf("error %v, config %s", err, readFile(path))
	}
}
