package secrets_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// redactAndCheckInvariants redacts text, and checks the invariants that Redact guarantees for any input.
func redactAndCheckInvariants(t *testing.T, r *secrets.Redactor, text string) string {
	t.Helper()
	actual, hits := r.Redact(text)
	secondPass, secondHits := r.Redact(actual)
	switch lines := strings.Count(text, "\n"); {
	case strings.Count(actual, "\n") != lines:
		t.Fatalf("the number of lines changed:\n%q\n%q", text, actual)
	case secondPass != actual || len(secondHits) > 0:
		t.Fatalf("not idempotent:\n%q\n%q\n%q", text, actual, secondPass)
	case json.Valid([]byte(text)) && !json.Valid([]byte(actual)):
		t.Fatalf("no longer JSON:\n%s\n%s", text, actual)
	case utf8.ValidString(text) && !utf8.ValidString(actual):
		t.Fatalf("no longer UTF-8:\n%q\n%q", text, actual)
	case (actual == text) != (len(hits) == 0):
		t.Fatalf("hits %v disagree with the text:\n%q\n%q", hits, text, actual)
	case len(hits) > 0 && hits[len(hits)-1].Line > lines+1:
		t.Fatalf("hits %v are beyond the end of %q", hits, text)
	}
	return actual
}

var nonSecretTexts = []string{
	`"parse-passwd": "1.0.0",`, `rpassword = "7.3.1"`, `"@inquirer/password": "4.0.15-beta.2"`, `typeof secret === 'function'`,
	`existingSecret: "postgres-creds-v2"`, `imagePullSecret: "regcred"`, `password: 'required|min:8'`, `{ pass: '#22c55e' }`,
	`shown ? password : "n/a-none"`,
	`password = getPassword()`, `token := next()`, `password = os.environ["DB_PASSWORD"]`, `password: ${DB_PASSWORD}`,
	`PASSWORD=$DB_PASSWORD`, `PASSWORD=$(cat /run/secrets/db)`, `password: "{{ vault_password }}"`, `api_key = "<your-api-key>"`,
	`API_KEY=your_api_key_here`, `password: string;`, "password: string\n", `Password: cfg.Password,`, `password = password2`,
	`connect(password=pw1234)`, `self.password = args.password`, `const fieldPassword = "password"`, `"password": "Password"`,
	`ErrPassword = "invalid password"`, `envSecret = "CLIENT_SECRET"`, `fields = ["password", "username"]`, `{"password": 12345678}`,
	`postgres://user:password@localhost/db`, `postgres://%s:%s@%s/db`, `postgres://${USER}:${PASS}@db`, `http://host:8080/a@b`,
	`Authorization: Bearer $TOKEN`, `"Bearer " + accessTokenForUser`, `secret: Uint8Array`, `secret := sha256.Sum256(seed)`,
	`max_tokens = 100000`, `PWD=/home/me/project`, `password_file = "/run/secrets/db"`, `password = ""`, `password = "********"`,
	`sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx`, `class="sk-fading-circle-container-wrapper"`, "AKIA" + "IOSFODNN7EXAMPLE",
	`if strings.HasPrefix(s, "-----BEGIN RSA PRIVATE KEY-----") { return parsePrivateKeyFromTheGivenBlock(s) }`,
	`key = "000102030405060708090a0b0c0d0e0f"`, `d41d8cd98f00b204e9800998ecf8427e.bundleminifiedjs`, `token = tls13ClientHandshakeSecret`,
	`print("Password: " + p + "!")`, `["password=",12345678,true,"x"]`, `secretName: my-tls-secret`, `password = None`,
	`let password = self.password.clone();`, `$password = $_POST['password'];`, `password: z.string().min(8),`, `the password should1 be long`,
	`"arn:aws:secretsmanager:*:*:secret:rds-beta-us-east-1"`,
	`password || "default"`, `foreignKey: "OrganizationMembership2User"`,
	`Buffer.from(password, "base64")`, "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
}

func TestCodeAndPlaceholdersAreUnchanged(t *testing.T) {
	r := secrets.New("ollama", "not-needed", "lm-studio", "sk-no-key-required", "password")
	for _, text := range append(nonSecretTexts, "ollama serve", "docs/lm-studio.md says not-needed, or sk-no-key-required") {
		if actual, _ := r.Redact(text); actual != text {
			t.Errorf("false redaction:\n%s\n%s", text, actual)
		}
	}
	text := strings.Join(nonSecretTexts, "\n")
	switch actual, _ := r.Redact(text); {
	case actual != text:
		t.Errorf("false redaction: %s", cmp.Diff(text, actual))
	case unsafe.StringData(actual) != unsafe.StringData(text):
		t.Error("clean text was copied")
	}
	// The race detector empties sync.Pools at random, and package regexp keeps its scratch space in one.
	build, _ := debug.ReadBuildInfo()
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return
	}
	if allocations := testing.AllocsPerRun(5, func() { r.Redact(text) }); allocations > 0 {
		t.Errorf("clean text took %v allocations", allocations)
	}
}

func TestOnlyTheSecretIsReplaced(t *testing.T) {
	g := newGenerator()
	key, word := "sk-"+g.generateString(base62, 48), g.generateChosenPassword()
	for _, test := range []struct{ text, expected string }{
		{"use KEY.", "use [REDACTED:api-key]."},
		{`apiKey := "KEY" // ours`, `apiKey := "[REDACTED:api-key]" // ours`},
		{`{"a":"x\nKEY\n"}`, `{"a":"x\n[REDACTED:api-key]\n"}`},
		{`{"a":"password = \"WORD\"\n"}`, `{"a":"password = \"[REDACTED:password]\"\n"}`},
		{`{"password":"a\"WORD\\"}`, `{"password":"[REDACTED:password]"}`},
		{`password = "swordfish"`, `password = "[REDACTED:password]"`},
		{"POSTGRES_PASSWORD=mysecretpassword\r\n", "POSTGRES_PASSWORD=[REDACTED:password]\r\n"},
		{"Password=WORD;Database=d", "Password=[REDACTED:password];Database=d"},
		{"amqp://app:WORD@mq:5672/", "amqp://app:[REDACTED:password]@mq:5672/"},
		{`const apiKey =` + "\n  '" + g.generateString(hexDigits, 32) + "';", "const apiKey =\n  '[REDACTED:token]';"},
		{`openai_key = "` + g.generateString(base62, 40) + `"`, `openai_key = "[REDACTED:token]"`},
		{`process.env.DB_PASSWORD || "WORD"`, `process.env.DB_PASSWORD || "[REDACTED:password]"`},
		{`os.getenv("DB_PASSWORD") or "WORD"`, `os.getenv("DB_PASSWORD") or "[REDACTED:password]"`},
		{"data: " + base64.StdEncoding.EncodeToString([]byte(g.generatePrivateKey())), "data: [REDACTED:private-key]"},
		{"PRIVATE_KEY=0x" + g.generateString(hexDigits, 64), "PRIVATE_KEY=[REDACTED:token]"},
		{"API_TOKEN=" + g.generateString(base62, 3000) + " next", "API_TOKEN=[REDACTED:token] next"},
	} {
		text := strings.NewReplacer("_KEY", "_KEY", "KEY", key, "WORD", word, "PASSWORD", "PASSWORD").Replace(test.text)
		if actual := redactAndCheckInvariants(t, nil, text); actual != test.expected {
			t.Errorf("%q\n actual %q\nwant %q", text, actual, test.expected)
		}
	}
}

func TestPlainWordsAreRedactedInConfigFiles(t *testing.T) {
	for _, test := range []struct{ file, text, expected string }{
		{"db.yml", "db:\n  password: swordfish # ours\n", "db:\n  password: [REDACTED:password] # ours\n"},
		{"pod.YAML", "- name: DB_PASSWORD\n  value: 123456", "- name: DB_PASSWORD\n  value: [REDACTED:password]"},
		{"my.ini", "password = swordfish\n", "password = [REDACTED:password]\n"},
		{"app.properties", "db.password=swordfish", "db.password=[REDACTED:password]"},
		{"a.py", "password = swordfish\n", ""},
		{"a.yml", "password: *shared\npassword: !vault |\npassword: enter it here\nuse_password: false\nexistingSecret: regcred\n", ""},
	} {
		if test.expected == "" {
			test.expected = test.text
		}
		if actual, _ := secrets.New().RedactFile(test.file, test.text); actual != test.expected {
			t.Errorf("%s: actual %q, expected %q", test.file, actual, test.expected)
		}
	}
}

func TestPrivateKeyIsOneHit(t *testing.T) {
	key := newGenerator().generatePrivateKey()
	body := strings.Count(key, "\n") - 2
	inJava := `"` + strings.ReplaceAll(key, "\n", "\\n\" +\n    \"") + `";`
	for _, text := range []string{key, inJava, strings.ReplaceAll(key, "\n", "\r\n# ")} {
		actual, hits := secrets.New().Redact("first\n" + text)
		if diff := cmp.Diff([]secrets.Hit{{Kind: "private-key", Line: 3, More: body - 1}}, hits); diff != "" || containsFragment(actual, key) {
			t.Errorf("%s\n%s", diff, actual)
		}
	}
	if actual, _ := secrets.New().Redact(key[:strings.Index(key, "-----END")]); containsFragment(actual, key[:len(key)-100]) {
		t.Errorf("a truncated key is not redacted:\n%s", actual)
	}
}

func TestKnownValues(t *testing.T) {
	const value = `plain words + "more"`
	r := secrets.New(value, "configured", "nothing-special")
	escaped, _ := json.Marshal(value)
	for _, text := range []string{value, string(escaped), url.QueryEscape(value), "configured", `"\nothing-special"`} {
		if actual := strings.Trim(redactAndCheckInvariants(t, r, text), `"`); actual != "[REDACTED:configured-key]" {
			t.Errorf("%s became %s", text, actual)
		}
	}
}

func TestIsCredentialFile(t *testing.T) {
	for expected, names := range map[bool]string{
		true: `.env .ENV a/.env.local .env.production prod.env .env~ .env.bak C:\p\.Env .envrc .npmrc id_rsa id_ed25519_work server.key
			key.pem server.pem privkey.pem cert-key.pem a.p12 .aws/credentials .git-credentials terraform.tfstate client_secret_1.json .bash_history`,
		false: `.env.example .env.sample example.env .ENV.TEMPLATE env.go .env.d.ts .environment.md id_rsa.pub cert.pem ca.pem keys.go
			credentials.go secrets.py config.json internal/credentials Makefile`,
	} {
		for _, name := range strings.Fields(names) {
			if secrets.IsCredentialFile(name) != expected {
				t.Errorf("IsCredentialFile(%q) = %v", name, !expected)
			}
		}
	}
}

// Random sequences of the scanner's keywords cover more branches than random bytes do.
func TestInvariantsForMixedFragments(t *testing.T) {
	g := newGenerator()
	r := secrets.New("configured-value")
	fragments := []string{
		"password", "api_key", "TOKEN", "=", ":", ": ", " = ", " ", `"`, `'`, `\`, `\"`, "\n", ",", "(", ")", "]", "://", "@", "@tcp(", "é", "<", ">",
		"Bearer ", "curl -u ", "value:", "configured-value", "-----BEGIN PRIVATE KEY-----", "-----END", "identified by ", "[REDACTED:token]",
		g.generateChosenPassword(), g.generateString(base62, 40), g.generateString(hexDigits, 32), g.generateString(base62, 300), "sk-", "AKIA" + g.generateString(upperCase, 16), g.generateJWT(), "\x01", "/",
	}
	generateText := func() string {
		var text string
		for range g.IntN(9) {
			text += g.pickString(fragments...)
		}
		return text
	}
	for range 20000 {
		checkInvariants(t, r, generateText(), generateText())
	}
}

func checkInvariants(t *testing.T, r *secrets.Redactor, a, b string) {
	t.Helper()
	redactAndCheckInvariants(t, r, a+b)
	value := []any{a, 1234567.89e100, map[string]any{a: b, b: 123456789012, "value": 1.23456789e100}, b}
	compact, _ := json.Marshal(value)
	indented, _ := json.MarshalIndent(value, "", " ")
	redactAndCheckInvariants(t, r, string(compact))
	redactAndCheckInvariants(t, r, string(indented))
}

func FuzzRedact(f *testing.F) {
	g := newGenerator()
	f.Add(g.generatePrivateKey(), g.generateJWT())
	for _, format := range append(passwordContexts, urlContexts...) {
		before, after, _ := strings.Cut(format, "%s")
		f.Add(before, g.generateChosenPassword()+after)
	}
	f.Fuzz(func(t *testing.T, a, b string) { checkInvariants(t, secrets.New("configured-value"), a, b) })
}

func TestWrappedAndRustLiterals(t *testing.T) {
	secret := newGenerator().generateString("abcdefgABCDEFG0123456789", 32)
	for _, form := range []string{"api_key = (\n    %q\n)", "const API_KEY: &'static str = %q;", "let password = String::from(%q);"} {
		if actual := redactAndCheckInvariants(t, nil, fmt.Sprintf(form, secret)); strings.Contains(actual, secret) {
			t.Errorf("%q was not redacted", form)
		}
	}
}
