package main

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
	"text/template"
)

func TestInvalidInputIsRejectedBeforeAnyBuild(t *testing.T) {
	for _, testCase := range []struct{ version, target, expected string }{
		{"1.2", "", "1.2.3"},
		{`1.2.3"`, "", "1.2.3"},
		{"1.2.3", "linux", "linux/amd64"},
		{"1.2.3", "linux/amd64", "repository's root"},
	} {
		if err := buildRelease(testCase.version, testCase.target, t.TempDir()); err == nil || !strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("%+v: error %v", testCase, err)
		}
	}
}

func TestReadModuleLicenses(t *testing.T) {
	texts, err := readModuleLicenses("m@v1", fstest.MapFS{
		"LICENSE": {}, "LICENSE-3RD-PARTY.md": {}, "SQLITE-LICENSE": {}, "src/unicode/Licence.txt": {},
		"license.go": {}, "testdata/LICENSE": {},
	})
	if err != nil || strings.Count(texts, "m@v1: ") != 4 {
		t.Errorf("licenses %s, error %v", texts, err)
	}
	if _, err := readModuleLicenses("m@v1", fstest.MapFS{"m.go": {}}); err == nil {
		t.Error("a module with no license was accepted")
	}
}

func TestManifestListsPrivacyPolicies(t *testing.T) {
	for _, operatingSystem := range []string{"linux", "windows"} {
		var text strings.Builder
		if err := template.Must(template.New("").Parse(manifestTemplate)).Execute(&text, build{Version: "1.2.3", OS: operatingSystem}); err != nil {
			t.Fatal(err)
		}
		var manifest struct {
			PrivacyPolicies []string `json:"privacy_policies"`
		}
		err := json.Unmarshal([]byte(text.String()), &manifest)
		for _, vendor := range []string{"z.ai", "bigmodel.cn", "kimi.ai", "moonshot.cn", "openrouter.ai"} {
			if err != nil || !strings.Contains(strings.Join(manifest.PrivacyPolicies, " "), vendor+"/") {
				t.Errorf("%s: policies %q, error %v; expected one of %s", operatingSystem, manifest.PrivacyPolicies, err, vendor)
			}
		}
	}
}
