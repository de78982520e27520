package settings

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
)

var testDefinitions = []providers.Definition{
	providers.GLM(), providers.Kimi(), providers.OpenRouter(), providers.Custom(),
	providers.Anthropic(), providers.OpenAI(), providers.Azure(), providers.XAI(), providers.Gemini(), providers.DeepSeek(),
	providers.ClaudeCLI(), providers.CodexCLI(),
}

// loadSettings reads file as the settings file, under an environment of NAME=value entries.
func loadSettings(t testing.TB, file string, environ ...string) (*Settings, error) {
	t.Helper()
	home := t.TempDir()
	path := filepath.Join(home, "settings.env")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(append([]string{"HOME=" + home, "USERPROFILE=" + home, "LOCALAPPDATA=" + home, "ENV_FILE=" + path}, environ...), testDefinitions)
}

func mustLoad(t testing.TB, file string, environ ...string) *Settings {
	t.Helper()
	s, err := loadSettings(t, file, environ...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEXFileLoadsInEveryEncoding(t *testing.T) {
	content, err := os.ReadFile("testdata/ex.env")
	if err != nil {
		t.Fatal(err)
	}
	clean := strings.ReplaceAll(string(content), "\r\n", "\n")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, file := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"), "UTF-16": utf16,
		"lower case": strings.ToLower(clean), "spaces": strings.NewReplacer("=", " = ", "\n", " \t\n  ").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			s := mustLoad(t, file)
			if actual := s.Providers.ListEnabled(); len(actual) != 1 || actual[0].Key != "glm-test" {
				t.Errorf("providers: %+v", actual)
			}
			if diff := cmp.Diff([]string{"chat", "codereview", "listmodels", "version", "status"}, s.Tools.ListEnabled(true)); diff != "" {
				t.Errorf("one unknown tool must not cancel the filter:\n%s", diff)
			}
			if !s.Providers.findByName("kimi").SearchAllowed || !s.Defaults.SkipExpert || !s.Logging.IsPlainText() || s.Logging.Level != slog.LevelWarn ||
				s.Logging.MaxFileBytes != 10<<20 || s.Limits.ThreadIdle != 3*time.Hour || s.Logging.ToolCallPath != filepath.Join(s.Source.HomeDirectory, ".logs", "toolcalls.jsonl") {
				t.Errorf("settings: %+v", s)
			}
			if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], `"activity"`) {
				t.Errorf("warnings: %q", s.Warnings)
			}
		})
	}
}

func TestValuesAreLiteral(t *testing.T) {
	for rawValue, expected := range map[string]string{
		`pa$SWORD1x`: `pa$SWORD1x`, `"pa$SWORD1x"`: `pa$SWORD1x`, `ab#cd`: `ab#cd`, `#ab`: `#ab`, `ab # note`: `ab`, ` # note`: "EX MCP Server",
		`"a # b"`: `a # b`, `'a # b' # note`: `a # b`, `"ab"#note`: "", `a=b==`: `a=b==`, `it's`: `it's`, "ab\u00a0": `ab`, "ab\u00a0# note": `ab`,
		`C:\new\tools`: `C:\new\tools`, `"C:\new\tools\repo"`: `C:\new\tools\repo`, `"C:\new\"`: `C:\new\`, `"\\wsl$\Ubuntu"`: `\\wsl$\Ubuntu`,
		`"{\"a\":\"b\"}"`: `{"a":"b"}`, `'{"a":"x \"y\""}'`: `{"a":"x \"y\""}`, `${user_config.name}`: "EX MCP Server",
		`"ab`: "", `"ab" # say "c"`: "", `"ab" cd`: "",
	} {
		s, err := loadSettings(t, "\nMCP_SERVER_NAME="+rawValue+"\nLOCALE=\"fr\"")
		switch {
		case expected == "" && (err == nil || !strings.Contains(err.Error(), "line 2")):
			t.Errorf("%s produced %q and %v, expected an error that gives line 2", rawValue, s.Server.Name, err)
		case expected != "" && (err != nil || s.Server.Name != expected):
			t.Errorf("%s produced %q and %v, expected %q", rawValue, s.Server.Name, err, expected)
		}
	}
}

func TestErrorsStateTheCauseAndQuoteNoValue(t *testing.T) {
	const secret = "hunter2hunter2"
	for line, expected := range map[string]string{
		secret:                                                            "line 1: expected NAME=value",
		"set GLM_API_KEY=" + secret:                                       "line 1: expected NAME=value",
		"G\x00L\x00M\x00=\x00" + secret:                                   "not UTF-8",
		"GLM_API_KEY=“" + secret + "”":                                    "GLM_API_KEY (from",
		"GLM_API_KEY=Bearer " + secret:                                    "only the key",
		"GLM_API_URL=" + secret:                                           "must be a URL",
		"CUSTOM_API_URL=localhost:11434/v1":                               "must be a URL",
		"LEAN_MODE=" + secret:                                             "must be true or false",
		"EX_MAX_DAY_USD=1,50":                                             "EX_MAX_DAY_USD",
		"EX_MAX_CALL_USD=0":                                               "greater than 0",
		"EX_MAX_CALL_USD=NaN":                                             "greater than 0",
		"MAX_MCP_OUTPUT_TOKENS=25,000":                                    "digits only",
		"EX_ROUTING_PROFILE=fast":                                         "speed, balanced, quality",
		"DISABLED_PROVIDERS=openruter":                                    "accepts only glm, kimi, openrouter, custom, anthropic, openai, azure, xai, gemini, deepseek, claude_cli, codex_cli; did you mean openrouter?",
		"EX_AUTO_PROVIDERS=dial":                                          "accepts only",
		"EX_AUTO_PROVIDERS=${LIST}":                                       "accepts only",
		"CUSTOM_LOCAL=${IS_LOCAL}":                                        "true or false",
		"EX_PATH_MAP=C:\\":                                                "client=server",
		"EX_WORKSPACE_ROOTS=$NOWHERE/src":                                 "unset variable",
		"EX_WORKSPACE_ROOTS=${workspaceFolder}":                           "unset variable",
		"GLM_API_URL=${GATEWAY}":                                          "must be a URL",
		"EX_MAX_DAY_USD=${CAP}":                                           "greater than 0",
		"EX_MAX_DAY_USD=${MY_EX_MAX_DAY_USD}":                             "greater than 0",
		"EX_ALLOWED_HOSTS=*":                                              "must list host names",
		"EX_ALLOWED_HOSTS=https://a.example":                              "must list host names",
		"EX_ALLOWED_HOSTS=a.example/mcp":                                  "must list host names",
		"EX_WORKSPACE_ROOTS=,":                                            "at least one directory",
		"EX_STATE_DIR=/caf\xe9":                                           "not UTF-8",
		"CUSTOM_KIMI_API_URL=http://127.0.0.1:1":                          "duplicates the provider name",
		"CUSTOM_MODELS_CONFIG_PATH=missing.json":                          "missing.json",
		"KIMI_ENABLE_INTERNET_TOOL=1\nKIMI_INTERNET_TOOL_SPEC={\"type\":": "KIMI_INTERNET_TOOL_SPEC",
		"LOG_LEVEL=loud\nEXAI_WS_PORT=1000000000":                         "EXAI_WS_PORT",
	} {
		if _, err := loadSettings(t, line); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q produced %v, expected %q", line, err, expected)
		}
	}
}

func TestPrecedence(t *testing.T) {
	s := mustLoad(t, "LOCALE=fr\nGLM_API_KEY=from-the-file\nKIMI_API_KEY=kimi-from-file",
		"LOCALE=de", "GLM_API_KEY=${user_config.glm}", "MOONSHOT_API_KEY=from-the-shell", "OPENROUTER_API_KEY= ")
	if s.Defaults.Locale != "de" || s.Providers.findByName("glm").Key != "from-the-file" || s.Providers.findByName("kimi").Key != "kimi-from-file" || len(s.Providers.ListEnabled()) != 2 {
		t.Errorf("locale %q, keys %q and %q", s.Defaults.Locale, s.Providers.findByName("glm").Key, s.Providers.findByName("kimi").Key)
	}
	if diff := cmp.Diff([]string{"from-the-file", "from-the-shell", "kimi-from-file"}, s.Secrets); diff != "" {
		t.Errorf("a key that is not in effect is still a secret:\n%s", diff)
	}
}

func TestValueReferences(t *testing.T) {
	s := mustLoad(t, "MINE=a-key\nGLM_API_KEY=${MINE}\nGLM_API_URL=\"${GATEWAY}\"\nKIMI_API_KEY=${NOWHERE}\nEX_WORKSPACE_ROOTS=${HOME}",
		"GATEWAY=http://127.0.0.1:1/v4", "CUSTOM_API_URL=${env:CUSTOM_API_URL}", `=C:=C:\`) // Windows has such entries with an empty name
	if s.Providers.findByName("glm").Key != "a-key" || s.Providers.findByName("glm").URL != "http://127.0.0.1:1/v4" || len(s.Providers.ListEnabled()) != 1 || !slices.Equal(s.Storage.WorkspaceRoots, []string{s.Source.HomeDirectory}) {
		t.Errorf("GLM %+v, %d providers, roots %q", s.Providers.findByName("glm"), len(s.Providers.ListEnabled()), s.Storage.WorkspaceRoots)
	}
}

func TestDerivedValues(t *testing.T) {
	for file, isExpected := range map[string]func(*Settings) bool{
		"": func(s *Settings) bool {
			return s.Logging.Level == slog.LevelInfo && len(s.Tools.ListEnabled(true)) == 20
		},
		"STREAM_PROGRESS=off":                                 func(s *Settings) bool { return s.Logging.Level == slog.LevelError && s.Defaults.NoProgress },
		"STREAM_PROGRESS=off\nAUGGIE_CLI=1":                   func(s *Settings) bool { return s.Logging.Level == slog.LevelInfo },
		`KIMI_INTERNET_TOOL_SPEC={"type":"builtin_function"}`: func(s *Settings) bool { return len(s.Warnings) == 1 },
		"HIDDEN_MODEL_ROUTER_ENABLED=no":                      func(s *Settings) bool { return len(s.Defaults.Sentinels) == 0 },
		"DEFAULT_USE_ASSISTANT_MODEL=0":                       func(s *Settings) bool { return s.Defaults.SkipExpert },
		"LEAN_MODE=1\nLEAN_TOOLS=Chat\nSTRICT_LEAN=1":         func(s *Settings) bool { return slices.Equal(s.Tools.ListEnabled(false), []string{"chat"}) },
		"CLAUDE_TOOL_ALLOWLIST=chat": func(s *Settings) bool {
			return len(s.Tools.ListEnabled(true)) == 1 && len(s.Tools.ListEnabled(false)) == 20
		},
		"REDIS_URL=redis://:open-sesame@db:6379": func(s *Settings) bool {
			return slices.Contains(s.Secrets, "open-sesame") && s.Applied[0].FormatRedacted() == "redis://db:6379"
		},
		"EX_WORKSPACE_ROOTS=src, ~/more": func(s *Settings) bool {
			return slices.Equal(s.Storage.WorkspaceRoots, []string{filepath.Join(s.Source.HomeDirectory, "src"), filepath.Join(s.Source.HomeDirectory, "more")})
		},
		"GLM_ENABLE_WEB_BROWSING=1\nEX_WEBSEARCH_DEFAULT_ON=1\nEX_WEBSEARCH_ENABLED=0": func(s *Settings) bool { return !s.Providers.findByName("glm").SearchAllowed && !s.Defaults.Search },
		"CUSTOM_LAB_API_URL=http://127.0.0.1:1/v1\nCUSTOM_LAB_RPM=3\nGLM_API_KEY=k\nALLOWED_PROVIDERS=CUSTOM": func(s *Settings) bool {
			return len(s.Providers.ListEnabled()) == 1 && s.Providers.ListEnabled()[0].Name == "lab" && s.Providers.ListEnabled()[0].Limits.RPM == 3
		},
	} {
		if !isExpected(mustLoad(t, file)) {
			t.Errorf("wrong settings from %q", file)
		}
	}
}

func TestListIneffective(t *testing.T) {
	s := mustLoad(t, "OWN_VARIABLE=x\nSLIM_SCHEMAS=true\nLEAN_TOOLS=chat\nLOCALE=fr\nCUSTOM_API_KEY=k",
		"DEFALT_MODEL=x", "LOCALE=de", "PATH=/bin", "LANG=C", "LOGNAME=me", "https_proxy=http://127.0.0.1:1", "ZHIPUAI_API_KEY=a", "GLM_API_KEY=b")
	var actual []string
	for _, note := range append(s.ListIneffective(), s.Warnings...) {
		actual = append(actual, strings.ReplaceAll(note, s.Source.FilePath, "F"))
	}
	expected := []string{
		"ZHIPUAI_API_KEY (from the environment) has no effect, because GLM_API_KEY is set",
		"LOCALE in F, line 4 is overridden by the environment",
		"OWN_VARIABLE (from F, line 1) has no effect",
		"SLIM_SCHEMAS (from F, line 2) has no effect",
		"CUSTOM_API_KEY (from F, line 5) has no effect without CUSTOM_API_URL",
		"LEAN_TOOLS (from F, line 3) has no effect without LEAN_MODE=true",
		"DEFALT_MODEL (from the environment) has no effect; did you mean DEFAULT_MODEL?",
		"F contains unknown variables, which are ignored: OWN_VARIABLE",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestCatalogInUTF16(t *testing.T) {
	path := filepath.Join(t.TempDir(), "models.json")
	content, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"models\":[\r\n{\"model_name\":\"tiny\",\"context_window\":4096}]}")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if s := mustLoad(t, `CUSTOM_MODELS_CONFIG_PATH="`+path+`"`); len(s.Providers.catalogFile.entries) != 1 || s.Providers.catalogFile.entries[0].Window != 4096 {
		t.Errorf("catalog: %+v", s.Providers.catalogFile.entries)
	}
}

func BenchmarkLoad(b *testing.B) {
	path, _ := filepath.Abs("testdata/ex.env")
	environ := []string{"HOME=" + b.TempDir(), "ENV_FILE=" + path}
	for b.Loop() {
		if _, err := Load(environ, testDefinitions); err != nil {
			b.Fatal(err)
		}
	}
}
