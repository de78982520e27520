package settings

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestMisspelledNameIsAnError(t *testing.T) {
	for name, expected := range map[string]string{
		"ALLOWED_PROVIDER": "ALLOWED_PROVIDERS", "ALLOW_PROVIDERS": "ALLOWED_PROVIDERS", "PROVIDERS_ALLOWED": "ALLOWED_PROVIDERS",
		"EX_ALLOWED_PROVIDERS": "ALLOWED_PROVIDERS", "DISABLE_PROVIDER": "DISABLED_PROVIDERS", "AUTO_PROVIDERS": "EX_AUTO_PROVIDERS",
		"MAX_DAY_USD": "EX_MAX_DAY_USD", "WORKSPACE_ROOT": "EX_WORKSPACE_ROOTS", "EX_WORK_SPACE_ROOTS": "EX_WORKSPACE_ROOTS",
		"CUSTOM_URL": "CUSTOM_API_URL", "CUSTOM_API_URI": "CUSTOM_API_URL", "CUSTOM_LAB_LOCALE": "CUSTOM_LAB_LOCAL",
		"GML_RPM": "GLM_RPM", "KIMI_APIKEY": "KIMI_API_KEY", "default_mdoel": "DEFAULT_MODEL", "EX_CALL_WAIT_SECS": "EX_CALL_WAIT_SECONDS",
	} {
		_, err := loadSettings(t, "CUSTOM_LAB_API_URL=http://127.0.0.1:1/v1\n"+name+"=1")
		if err == nil || !strings.Contains(err.Error(), "line 2) is not a setting; did you mean "+expected+"?") {
			t.Errorf("%s produced %v, expected a suggestion of %s", name, err, expected)
		}
	}
}

func TestEverySingleEditIsDetected(t *testing.T) {
	knownNames := listKnownNames(mustLoad(t, "").listVariables())
	matcher := newNameMatcher(knownNames)
	random := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		name := knownNames[random.IntN(len(knownNames))]
		index, letter := random.IntN(len(name)-1), string('A'+random.Int32N(26))
		edited := name[:index] + []string{
			name[index+1:], letter + name[index:], letter + name[index+1:], name[index+1:index+2] + name[index:index+1] + name[index+2:],
		}[random.IntN(4)]
		if !slices.Contains(knownNames, edited) && !isLegacyName(edited) && matcher.findIntendedName(edited, true) == "" {
			t.Errorf("%s was not detected as a misspelling of %s", edited, name)
		}
	}
}

func TestOtherProgramsVariablesAreNotErrors(t *testing.T) {
	content, err := os.ReadFile("testdata/pal.env")
	if err != nil {
		t.Fatal(err)
	}
	if s := mustLoad(t, string(content)); len(s.Providers.ListEnabled()) != 2 {
		t.Errorf("providers: %+v", s.Providers.ListEnabled())
	}
	s := mustLoad(t, "GLM_KEY=a-key\nGLM_API_KEY=${GLM_KEY}\nGLM_THINKING_MODE=enabled",
		"ALLOWED_HOSTS=a", "AUTH_TOKEN=b", "API_KEY=c", "LC_ALL=C", "LOGNAME=me", "FTP_PROXY=d", "ALL_PROXY=e", "REDIS_URI_PREFIX=f", "GLM_URL=g")
	if len(s.Warnings) > 0 {
		t.Errorf("warnings: %q", s.Warnings)
	}
}
