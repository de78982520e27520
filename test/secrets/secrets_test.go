package secrets

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

const cleanReview = `{"completed":true,"summary":"No defects.","findings":[]}`

func TestMain(m *testing.M) { harness.Main(m) }

// generateSecret returns the same 32 random characters in every run.
func generateSecret() string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	random, secret := rand.New(rand.NewPCG(1, 2)), make([]byte, 32)
	for i := range secret {
		secret[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(secret)
}

// runGate runs a review of a new repository with --fail-on high. It returns the output and the text that the provider received.
func runGate(t *testing.T, path, content string, arguments ...string) (output harness.Output, received string) {
	t.Helper()
	env := harness.New(t)
	simulator := env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(cleanReview)))
	env.WriteFile("main.py", "print('started')\n")
	env.WriteFile(path, content+"\n")
	if message, err := exec.Command("git", "init", "-q", env.Project).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v: %s", err, message)
	}
	output = env.Run(append(arguments, "--fail-on", "high")...)
	var text strings.Builder
	for _, request := range simulator.Requests() {
		for _, message := range request.Messages {
			text.WriteString(message.Text)
		}
	}
	if !strings.Contains(text.String(), "print('started')") {
		t.Fatalf("the provider did not receive main.py: %+v", output)
	}
	return output, text.String()
}

func TestSecretsAreNeverSent(t *testing.T) {
	secret := generateSecret()
	for _, test := range []struct {
		path, template string
		expectedCode   int
	}{
		{"block.yml", "password: >-\n  VALUE", 1},
		{"variables.tf", `variable "db_password" { default = "VALUE" }`, 1},
		{"Info.plist", "<key>API_KEY</key><string>VALUE</string>", 1},
		{"default.sh", "start ${DB_PASSWORD:-VALUE}", 1},
		{"settings.py", `env("SECRET_KEY", default="VALUE")`, 1},
		{"fallback.js", "const secret = process.env.JWT_SECRET ||\n  \"VALUE\";", 1},
		{"mysql.sh", "mysql -pVALUE", 1},
		{"curl.sh", "curl --user admin:VALUE", 1},
		{"client.py", `get(url, auth=("admin", "VALUE"))`, 1},
		{"cookie.http", "Cookie: sessionid=VALUE", 1},
		{"signed.http", "GET /file?version=2&sig=VALUE", 1},
		{"secrets/db_password.txt", "VALUE", 1},
		{".vault_pass", "VALUE", 1},
		{".npmrc", "//registry.example/:_authToken=VALUE", 1},
		{"unnamed.py", `UPSTREAM = "VALUE"`, 0},
	} {
		t.Run(test.path, func(t *testing.T) {
			t.Parallel()
			content := strings.ReplaceAll(test.template, "VALUE", secret)
			output, received := runGate(t, test.path, content, "run", "precommit")
			if strings.Contains(received+output.Stdout+output.Stderr, secret) {
				t.Errorf("the secret is in the request or the output:\n%s\n%+v", received, output)
			}
			if output.Code != test.expectedCode {
				t.Errorf("expected exit code %d, actual %+v", test.expectedCode, output)
			}
			if _, received = runGate(t, test.path, content, "run", "codereview", "--files", "."); strings.Contains(received, secret) {
				t.Errorf("codereview sent the secret:\n%s", received)
			}
		})
	}
}

func TestOrdinaryCodeIsSentUnchangedAndPassesTheGate(t *testing.T) {
	for path, content := range map[string]string{
		"routes.js":  `resetPassword: "reset"`,
		"model.py":   `tokenizer = "Qwen/Qwen2.5-7B-Instruct"`,
		"filter.yml": "low_pass: 8000",
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			for _, arguments := range [][]string{{"run", "precommit"}, {"run", "codereview", "--files", "."}} {
				if output, received := runGate(t, path, content, arguments...); output.Code != 0 || !strings.Contains(received, content) {
					t.Errorf("%v: expected exit code 0 and %q in the request, actual %+v\n%s", arguments, content, output, received)
				}
			}
		})
	}
}

func TestCredentialFileWithoutSecretIsExcludedAndPassesTheGate(t *testing.T) {
	const content = "save-exact=true"
	if output, received := runGate(t, ".npmrc", content, "run", "precommit"); output.Code != 0 || strings.Contains(received, content) {
		t.Errorf("expected exit code 0 and no .npmrc content in the request, actual %+v\n%s", output, received)
	}
}
