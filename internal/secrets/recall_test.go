package secrets_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

var (
	measure = flag.Bool("measure", false, "use 10,000 samples per kind")
	seed    = flag.Uint64("seed", 1, "seed of the generated secrets")
)

const (
	digits    = "0123456789"
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hexDigits = digits + "abcdef"
	base62    = digits + lowerCase + upperCase
	base64URL = base62 + "-_"
)

type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(*seed, 0))} }

func (g generator) generateString(alphabet string, n int) string {
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(out)
}

func (g generator) pickString(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) generatePrivateKey() string {
	body := make([]byte, 48+g.IntN(1200))
	for i := range body {
		body[i] = byte(g.Uint32())
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: g.pickString("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ") + "PRIVATE KEY", Bytes: body}))
}

func (g generator) generateJWT() string {
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	return encode(`{"alg":"HS256"}`) + "." + encode(`{"sub":"`+g.generateString(digits, 8)+`"}`) + "." + g.generateString(base64URL, 43)
}

func (g generator) generateChosenPassword() string {
	return g.pickString("hunter", "Summer", "tr0ub4dor", "Dragon", "letmein", "P@ssw0rd", "blue_Whale") + g.generateString(digits, 1+g.IntN(4)) + g.pickString("", "", "!", "#")
}

var (
	unnamedContexts  = []string{"%s", "the key is %s.", `x = "%s"`, `call('%s', 1)`, "https://h/p?k=%s&n=1", "a,%s,b", "line\n%s\n", "`%s`", "密钥%s。"}
	passwordContexts = []string{
		`password = "%s"`, `dbPassword := "%s"`, `var password string = "%s"`, `Password: "%s",`, `DB_PASSWORD = '%s'`,
		`password: str = "%s"`, `connect(user="a", passwd="%s")`, `const clientSecret: string = '%s';`, `'password' => '%s',`,
		`$password = '%s';`, `private static final String PASSWORD = "%s";`, `const PASSWORD: &str = "%s";`,
		`char password[] = "%s";`, `#define DB_PASSWORD "%s"`, `{"password": "%s"}`, `config["password"] = "%s"`,
		"password: %s\n", "password = %s\n", "spring.datasource.password=%s\n", "export PGPASSWORD=%s\n", "ENV DB_PASSWORD %s\n",
		"mysql --password=%s db", "<password>%s</password>", `<add key="Password" value="%s"/>`, "Server=h;User Id=a;Password=%s;Database=d",
		"- name: DB_PASSWORD\n  value: %s\n", `define('DB_PASSWORD', '%s');`, `ds.setPassword("%s");`, `CREATE USER a IDENTIFIED BY '%s';`,
		`ALTER ROLE a PASSWORD '%s';`, `if (password == "%s") {`, `os.getenv("DB_PASSWORD", "%s")`, `jwtSecret = []byte("%s")`,
	}
	tokenContexts = []string{
		`api_key = "%s"`, `apiKey: '%s',`, "API_TOKEN=%s\n", "aws_secret_access_key = %s\n", `"x-api-key": "%s"`, "AccountKey=%s;Suffix=x",
		"Authorization: Bearer %s\n", `curl -H "Authorization: Basic %s"`, "https://h/p?access_token=%s&n=1", "//h/:_authToken=%s\n",
	}
	urlContexts = []string{"postgres://app:%s@db:5432/x", `"redis://:%s@cache"`, "https://me:%s@host/repo.git", `"app:%s@tcp(db)/x"`, "curl -u me:%s https://h"}
)

func TestRecall(t *testing.T) {
	g := newGenerator()
	samples := 300
	if *measure {
		samples = 10000
	}
	for _, kind := range []struct {
		name      string
		contexts  []string
		minRecall float64
		generate  func() string
	}{
		{"Kimi", unnamedContexts, 1, func() string { return "sk-" + g.generateString(base62, 48) }},
		{"GLM", unnamedContexts, 0.999, func() string { return g.generateString(hexDigits, 32) + "." + g.generateString(base62, 16) }},
		{"OpenRouter", unnamedContexts, 1, func() string { return "sk-or-v1-" + g.generateString(hexDigits, 64) }},
		{"OpenAI, Anthropic", unnamedContexts, 1, func() string { return g.pickString("sk-proj-", "sk-ant-api03-") + g.generateString(base64URL, 95) }},
		{"AWS id", unnamedContexts, 0.999, func() string { return "AKIA" + g.generateString(upperCase+"234567", 16) }},
		{"AWS secret", []string{"AKIA" + g.generateString(upperCase, 16) + ",%s\n", "aws_secret_access_key = %s\n", `secretAccessKey: "%s",`}, 0.995, func() string { return g.generateString(base62+"+/", 40) }},
		{"GitHub", unnamedContexts, 0.999, func() string {
			return g.pickString("ghp_"+g.generateString(base62, 36), "github_pat_"+g.generateString(base62, 22)+"_"+g.generateString(base62, 59))
		}},
		{"Slack", unnamedContexts, 0.999, func() string {
			return "xoxb-" + g.generateString(digits, 12) + "-" + g.generateString(digits, 13) + "-" + g.generateString(base62, 24)
		}},
		{"Google", unnamedContexts, 0.999, func() string { return "AIza" + g.generateString(base64URL, 35) }},
		{"Stripe", unnamedContexts, 0.999, func() string { return "sk_live_" + g.generateString(base62, 24) }},
		{"JWT", unnamedContexts, 1, g.generateJWT},
		{"private key", []string{"%s", "const key = `%s`"}, 1, g.generatePrivateKey},
		{"named token", tokenContexts, 0.995, func() string { return g.generateString(g.pickString(hexDigits, base62, base64URL), 24+g.IntN(40)) }},
		{"password in a URL", urlContexts, 0.995, func() string { return g.pickString(g.generateChosenPassword(), g.generateString(base62, 16)) }},
		{"chosen password", passwordContexts, 0.95, g.generateChosenPassword},
		{"generated password", passwordContexts, 0.95, func() string { return g.generateString(g.pickString(base62, base62+"!@#$%^&*"), 12+g.IntN(13)) }},
	} {
		found := 0
		for i := range samples {
			secret := kind.generate()
			text := fmt.Sprintf(kind.contexts[i%len(kind.contexts)], secret)
			if g.IntN(3) == 0 { // as in a model's response
				var escaped strings.Builder
				encoder := json.NewEncoder(&escaped)
				encoder.SetEscapeHTML(false)
				if err := encoder.Encode([]string{text}); err != nil {
					t.Fatal(err)
				}
				text = escaped.String()
			}
			if actual := redactAndCheckInvariants(t, secrets.New(), text); !containsFragment(actual, secret) {
				found++
			} else if i-found < 6 {
				t.Logf("missed: %.300q", actual[max(0, len(actual)-300):])
			}
		}
		t.Logf("%-20s %d of %d", kind.name, found, samples)
		if float64(found) < kind.minRecall*float64(samples) {
			t.Errorf("%s: found %d of %d", kind.name, found, samples)
		}
	}
}

// containsFragment reports whether text contains 8 consecutive bytes of secret, or a complete shorter line of it.
func containsFragment(text, secret string) bool {
	text = strings.ReplaceAll(text, "[REDACTED:", "")
	for line := range strings.SplitSeq(secret, "\n") {
		n := min(8, len(line))
		for i := 0; n > 0 && i+n <= len(line) && !strings.HasPrefix(line, "-----"); i++ {
			if strings.Contains(text, line[i:i+n]) {
				return true
			}
		}
	}
	return false
}

// walkSources calls visit with the source files in a directory of the standard library.
func walkSources(tb testing.TB, directory string, visit func(path, text string)) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		tb.Skip("the go command is needed to find the standard library")
	}
	root := filepath.Join(strings.TrimSpace(string(goroot)), "src", directory)
	err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".go" {
			return err
		}
		data, err := os.ReadFile(path)
		visit(path, string(data))
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
}

func TestNetPackagesHaveNoFalseRedactions(t *testing.T) {
	var files, lines, testHitCount, codeHitCount int
	walkSources(t, "net", func(path, text string) {
		files, lines = files+1, lines+strings.Count(text, "\n")
		_, hits := secrets.New().Redact(text)
		for _, hit := range hits {
			t.Logf("%s:%d: %s: %.130s", filepath.Base(path), hit.Line, hit.Kind, strings.TrimSpace(strings.Split(text, "\n")[hit.Line-1]))
		}
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testdata") {
			testHitCount += len(hits)
		} else {
			codeHitCount += len(hits)
		}
	})
	t.Logf("%d files, %d lines: %d replacements in tests, %d in other code", files, lines, testHitCount, codeHitCount)
	if files == 0 || codeHitCount > 3 { // a test key in net/http, and example credentials in two comments
		t.Errorf("expected at most 3 redactions outside tests, actual %d in %d files", codeHitCount, files)
	}
}

func BenchmarkRedactSource(b *testing.B) {
	var all strings.Builder
	walkSources(b, "net/http", func(_, text string) {
		if _, hits := secrets.New().Redact(text); len(hits) == 0 {
			all.WriteString(text)
		}
	})
	runRedactBenchmark(b, all.String())
}

func BenchmarkRedactLogLine(b *testing.B) {
	runRedactBenchmark(b, "tool call finished: codereview on glm-4.5-flash, 12 files, 31042 input tokens")
}

// Each input repeats a unit that triggers a lookahead or a lookbehind. Throughput must not depend on the size.
func BenchmarkRedactRepeats(b *testing.B) {
	for _, unit := range []string{"pass=", "key", `password="`, "password='a", "sk-", "eyJ.", "://", "@tcp(", "bearer ", `\`, "key ", "-----BEGIN PRIVATE KEY", "AKIAQ2W3E4R5T6Y7U2I3 ", "fied by 'a", "password aB3xK9mQ2vL7 ", "Zq8Lw3Xv7Kp2Rt9Bn4Yc_id ", "d41d8cd98f00b204e9800998ecf8427e ", "mysql -p", "echo ", "htpasswd ", "bearer aB3xK9mQ2vL7", "login(", "%2F", ".=", "aB3!"} {
		for _, size := range []int{100 << 10, 1 << 20} {
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) { runRedactBenchmark(b, strings.Repeat(unit, size/len(unit))) })
		}
	}
}

func runRedactBenchmark(b *testing.B, text string) {
	r := secrets.New("sk-" + newGenerator().generateString(base62, 48))
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		r.Redact(text)
	}
}
