package secrets_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// A form is a file in which § is the position of a secret.
type form struct{ path, template string }

// parseForms parses one form per line: a path, a space, and a template in which ¶ is a line break and ´ is a backtick.
func parseForms(table string) (forms []form) {
	for line := range strings.Lines(strings.TrimSpace(table)) {
		path, template, _ := strings.Cut(strings.TrimSpace(line), " ")
		forms = append(forms, form{path, strings.NewReplacer("¶", "\n", "´", "`").Replace(template) + "\n"})
	}
	return forms
}

// passwordForms must redact both generated and human-chosen values.
var passwordForms = parseForms(`
a.yml db:¶  password: >-¶    §¶  host: db
a.yml db:¶  password: |¶    §
a.yml db:¶  password:¶    §
a.yml x-password: &db_password §
a.yml password: !!str §
a.yml db: {user: app, password: §}
a.yml passwords:¶  - §
a.yml env:¶  - name: DB_PASSWORD¶    value: "§"
a.yml env:¶  - value: "§"¶    name: DB_PASSWORD
a.yml environment:¶  - MYSQL_ROOT_PASSWORD=§
a.yml environment:¶  DB_PASSWORD: ${DB_PASSWORD:-§}
a.yml password: ${db.password:§}
a.yml password: {{ .Values.password | default "§" | quote }}
a.yml password: "{{ lookup('env', 'DB_PASSWORD') | default('§', true) }}"
a.yml password: <%= ENV.fetch("DB_PASSWORD") { "§" } %>
a.yml Parameters:¶  DBPassword:¶    Type: String¶    NoEcho: true¶    Default: §
a.yml command: ["redis-server", "--requirepass", "§"]
a.yml args:¶  - --password¶  - §
a.yml test: ["CMD", "mysqladmin", "ping", "-p§"]
a.yml ansible_become_pass: §
a.tf variable "db_password" {¶  description = "Master login"¶  type        = string¶  sensitive   = true¶  default     = "§"¶}
a.tf variable "db_password" { default = "§" }
a.tf resource "aws_ssm_parameter" "db" {¶  name  = "/prod/db/password"¶  type  = "SecureString"¶  value = "§"¶}
a.tf secret_string = "§"
a.bicep @secure()¶param adminPassword string = '§'
a.json {"adminPassword": {¶  "type": "securestring",¶  "defaultValue": "§"¶}}
a.json {"key": "password", "value": "§", "type": "secret"}
a.json {"ParameterKey": "DBPassword", "ParameterValue": "§"}
a.json {"Default": "Server=db;Uid=app;Pwd=§;"}
a.ipynb "source": ["password = \"§\"\n"]
a.plist <key>Password</key>¶<string>§</string>
a.xml <property>¶  <name>db.password</name>¶  <value>§</value>¶</property>
a.xml <property name="password" value="§"/>
a.xml <entry key="db.password">§</entry>
a.xml <string name="db_password">§</string>
a.xml <password><![CDATA[§]]></password>
a.xml <password>¶  §¶</password>
a.xml <setting name="SmtpPassword" serializeAs="String">¶  <value>§</value>¶</setting>
a.toml [database]¶password = """§"""
a.conf ssl_key_password "§";
a.conf rootpw §
a.conf psk="§"
a.conf auth_pass §
a.conf user admin insecure-password §
a.cfg username admin privilege 15 password 0 §
a.txt machine example.org login deploy password §
a.txt db.internal:5432:app:deploy:§
a.md The admin password is ´§´.
a.md | Password | § |
a.md 数据库密码：§
a.csv user,password,role¶ann,"",admin¶bob,§,admin
a.sh : "${DB_PASSWORD:=§}"
a.sh PASS=${1:-§}
a.sh mysql -u root -p§ app
a.sh mysqldump -h db \¶  -u root \¶  -p'§' app
a.sh sshpass -p '§' ssh host
a.sh docker login -u ci -p § registry
a.sh echo "§" | docker login -u ci --password-stdin
a.sh echo 'root:§' | chpasswd
a.sh redis-cli -h cache -a § ping
a.sh sqlcmd -S db -U sa -P '§'
a.sh ldapsearch -D cn=admin -w §
a.sh curl --user admin:§ https://host
a.sh curl -s \¶  -u "admin:§" https://host
a.sh curl -d 'user=a&password=§' https://host
a.sh openssl pkcs12 -export -passout pass:§
a.sh keytool -genkey -storepass §
a.sh htpasswd -b users admin §
a.sh sqlplus scott/§@orcl
a.sh smbclient //h/s -U 'admin%§'
a.sh rabbitmqctl add_user app §
a.sh kubectl create secret generic db --from-literal=password=§
a.sh java -Ddb.password=§ -jar a.jar
a.sh wget --ftp-password § ftp://host
a.fish set -gx DB_PASSWORD §
a.bat set "DB_PASSWORD=§"
a.bat net user admin § /add
a.ps1 $secure = ConvertTo-SecureString "§" -AsPlainText -Force
a.ps1 $secure = "§" | ConvertTo-SecureString -AsPlainText -Force
a.ps1 param([string]$Password = '§')
Dockerfile ARG DB_PASSWORD=§
Makefile DB_PASSWORD ?= §
CMakeLists.txt set(DB_PASSWORD "§" CACHE STRING "")
a.service Environment="DB_PASSWORD=§"
a.sql CREATE USER app IDENTIFIED WITH mysql_native_password BY '§';
a.sql CREATE LOGIN app WITH PASSWORD = N'§';
a.sql CREATE USER app IDENTIFIED BY §;
a.sql INSERT INTO users (name, password) VALUES ('admin', '§');
a.sql SET PASSWORD FOR 'a'@'%' = PASSWORD('§');
a.py SECRET_KEY = env("SECRET_KEY", default="§")
a.py password = os.environ.get(¶    "DB_PASSWORD",¶    "§",¶)
a.py requests.get(url, auth=("admin", "§"))
a.py server.login("me@example.org", "§")
a.py conn = MySQLdb.connect("db", "app", "§", "shop")
a.py parser.add_argument("--password", type=str, default="§")
a.py password: SecretStr = SecretStr("§")
a.py user, password = "admin", "§"
a.py User.objects.create_superuser("admin", "a@example.org", "§")
a.py jwt.encode(payload, "§", algorithm="HS256")
a.js const secret = process.env.JWT_SECRET ||¶  "§";
a.js const { DB_PASSWORD = '§' } = process.env;
a.js jwt.sign({ id }, '§');
a.js new Sequelize('shop', 'app', '§', {});
a.js crypto.createHmac('sha256', '§')
a.js app.use(cookieParser('§'))
a.js const header = 'Basic ' + btoa('admin:§');
a.ts await page.fill('#password', '§');
a.ts const password = isProd ? '§' : '';
a.go flag.String("password", "§", "usage")
a.go req.SetBasicAuth("admin", "§")
a.go smtp.PlainAuth("", from, "§", host)
a.go Password string ´env:"PASSWORD" envDefault:"§"´
a.go password := os.Getenv("PW")¶if password == "" {¶	password = "§"¶}
a.go dsn := "host=db user=app password=§ sslmode=disable"
A.java DriverManager.getConnection(¶    url,¶    "app",¶    "§");
A.java @Value("${db.password:§}")
A.java keyStore.load(in, "§".toCharArray());
A.java if ("§".equals(password)) {
A.java String url = "jdbc:oracle:thin:scott/§@db:1521:x";
a.kt val password = System.getenv("DB_PASSWORD") ?: "§"
a.gradle storePassword '§'
a.scala val password = sys.env.getOrElse("DB_PASSWORD", "§")
a.cs new NetworkCredential("app", "§");
a.cs public string Password { get; set; } = "§";
a.vb Dim password As String = "§"
a.rs let password = env::var("DB_PASSWORD")¶    .unwrap_or_else(|_| "§".to_string());
a.rb password = ENV.fetch("DB_PASSWORD") { "§" }
a.rb @password ||= '§'
a.php $db = new PDO($dsn, 'app', '§');
a.php $db = new mysqli("db", "app", "§", "shop");
a.pl my $dbh = DBI->connect($dsn, "app", "§");
a.pl my $password = q{§};
a.c static const char password[32] = "§";
a.c WiFi.begin("home", "§");
a.cpp const std::string kPassword{"§"};
a.m static NSString *const kPassword = @"§";
a.swift let password: String = "§"
a.dart const pw = String.fromEnvironment('PASSWORD', defaultValue: '§');
a.exs password: System.get_env("DB_PASSWORD") || "§",
a.erl {password, <<"§">>}
a.clj {:password "§"}
a.hs dbPassword = "§"
a.lua red:auth("§")
a.R password <- "§"
a.conf rocommunity §
a.sh ssh-keygen -t ed25519 -N '§'
a.conf 192.0.2.1 : PSK "§"
a.txt AUTH §
A.java AuthTokens.basic("neo4j", "§")
a.go sql.Open("mysql", "app:§@unix(/run/db.sock)/shop")
a.pl DBI->connect("dbi:mysql:shop", "app", "§");
a.bat net use Z: /user:backup §
a.php define('NONCE_SALT', '§');
a.html <input type="password" value="§">
secrets/db_password.txt §
deploy/secrets/smtp §
`)

// tokenForms must redact generated values, including hexadecimal ones.
var tokenForms = parseForms(`
a.plist <key>API_KEY</key><string>§</string>
a.xml <meta-data android:name="com.example.API_KEY"¶    android:value="§" />
a.xml <machineKey validationKey="§" />
a.http Cookie: theme=dark; sessionid=§
a.http Set-Cookie: remember_me=§; HttpOnly
a.http Authorization: Token §
a.http PRIVATE-TOKEN: §
a.txt https://a.blob.example/c?sv=2024&sig=§
a.txt https://b.example/o?X-Amz-Signature=§&x=1
a.txt https://maps.example/api?key=§
a.txt https://f.azurewebsites.net/api/run?code=§
a.txt https://api.example/weather?appid=§
a.yml NEO4J_AUTH: neo4j/§
a.cfg stats auth admin:§
a.txt https://chat.example/hooks/§
a.yml api_keys:¶  staging: §
a.yml secret_key_base: §
a.yml tokens:¶  - §
a.yml salt: §
a.conf proxy_set_header X-Api-Key §;
a.conf PresharedKey = §
a.py API_KEYS = [¶    "§",¶]
a.py # The API key of the weather service¶WEATHER = "§"
a.py client = Client(account, "§")
a.py def get_api_key():¶    return "§"
a.rb API_TOKEN = <<~TEXT¶  §¶TEXT
a.js headers.set("X-Auth-Token", "§")
a.js const key = Buffer.from("§", "hex");
a.js mixpanel.init("§");
A.java new SecretKeySpec("§".getBytes(), "AES");
a.sh vault login §
a.sh gh secret set DEPLOY --body §
a.sh aws configure set aws_secret_access_key §
api_token §
`)

// unnamedForms must redact a random mixed-case value without any evidence.
var unnamedForms = parseForms(`
a.py WEATHER = "§"
a.go run("§", 3)
a.yml upstream: §
a.sh ./deploy §
a.txt https://api.telegram.org/bot123456789:§/send
`)

func TestFormsAreRedacted(t *testing.T) {
	const sampleCount, minFoundCount = 40, 35
	g := newGenerator()
	generators := map[string]func() string{
		"base62":      func() string { return g.generateString(base62, 24+g.IntN(24)) },
		"base64":      func() string { return g.generateString(base62+"+/", 43) + "=" },
		"hexadecimal": func() string { return g.generateString(hexDigits, 32+8*g.IntN(5)) },
		"short":       func() string { return g.generateString(base62, 14+g.IntN(6)) },
		"symbols":     func() string { return g.generateString(base62, 2) + g.generateString(base62+"!#%^*-_", 18) },
		"mixed":       func() string { return g.generateString(base62, 8) + "#7" + g.generateString(base62, 8) },
		"chosen": func() string {
			return g.pickString("hunter", "Summer", "tr0ub4dor", "P@ssw0rd", "blue_Whale") + "2027" + g.pickString("", "!")
		},
	}
	for _, group := range []struct {
		forms []form
		kinds []string
	}{
		{passwordForms, []string{"base62", "hexadecimal", "short", "symbols", "chosen"}},
		{unnamedForms[:4], []string{"mixed"}},
		{tokenForms, []string{"base62", "hexadecimal"}},
		{slices.Concat(unnamedForms, tokenForms[:5]), []string{"base62", "base64"}},
	} {
		for _, current := range group.forms {
			for _, kind := range group.kinds {
				foundCount, leaked := 0, ""
				for range sampleCount {
					secret := generators[kind]()
					if actual, _ := secrets.New().RedactFile(current.path, strings.ReplaceAll(current.template, "§", secret)); containsFragment(actual, secret) {
						leaked = actual
					} else {
						foundCount++
					}
				}
				if foundCount < minFoundCount {
					t.Errorf("%s, %s: redacted %d of %d: %q", current.path, kind, foundCount, sampleCount, leaked)
				}
			}
		}
	}
}

func TestPlainWordPasswordsAreRedactedButNotFindings(t *testing.T) {
	for _, current := range parseForms(`
a.py password = "§"
a.py requests.get(url, auth=("admin", "§"))
a.py password = os.getenv("DB_PASSWORD", "§")
a.py PASSWORD = env("DB_PASSWORD", default="§")
a.js const password = process.env.DB_PASSWORD || "§";
a.sh mysql -u root -p§
a.sh run "${DB_PASSWORD:-§}"
a.tf variable "db_password" {¶  default = "§"¶}
a.yml password: >-¶  §
a.yml admin_pass: §
a.plist <key>Password</key><string>§</string>
secrets/db_password.txt §
`) {
		actual, hits := secrets.New().RedactFile(current.path, strings.ReplaceAll(current.template, "§", "swordfish"))
		if strings.Contains(actual, "swordfish") || len(hits) != 1 || !hits[0].Uncertain {
			t.Errorf("%s: expected one uncertain hit, actual %v in %q", current.path, hits, actual)
		}
	}
}

func TestConfidence(t *testing.T) {
	g := newGenerator()
	generated, vendorKey := g.generateString(base62, 32), "ghp_"+g.generateString(base62, 36)
	for _, test := range []struct {
		path, content string
		isUncertain   bool
	}{
		{"a.py", `api_key = "` + generated + `"`, false},
		{"a.py", `password = "Summer` + `2027!"`, false},
		{"a.yml", "password: >-\n  " + generated, false},
		{"a.tf", `variable "db_password" { default = "` + generated + `" }`, false},
		{"a.py", `env("SECRET_KEY", default="` + generated + `")`, false},
		{"a.sh", "mysql -p" + generated, false},
		{"tests/a.py", `run("` + vendorKey + `")`, false},
		{"a.py", `WEATHER = "` + generated + `"`, true},
		{"a.py", `salt = "` + generated + `"`, true},
		{"tests/a.py", `password = "Summer` + `2027!"`, true},
	} {
		if _, hits := secrets.New().RedactFile(test.path, test.content); len(hits) != 1 || hits[0].Uncertain != test.isUncertain {
			t.Errorf("%s: %q: expected one hit with Uncertain=%v, actual %v", test.path, test.content, test.isUncertain, hits)
		}
	}
}

func TestKnownNonSecretsAreUnchanged(t *testing.T) {
	g := newGenerator()
	for range 50 {
		replacer := strings.NewReplacer("§hex", g.generateString(hexDigits, 40), "§b64", g.generateString(base62+"+/", 64), "§id", g.generateString(base62, 22),
			"§uuid", g.generateString(hexDigits, 8)+"-"+g.generateString(hexDigits, 4)+"-4abc-9def-"+g.generateString(hexDigits, 12))
		for _, current := range parseForms(`
a.js const routes = { resetPassword: "reset" };
a.py tokenizer = "Qwen/Qwen2.5-7B-Instruct"
a.yml low_pass: 8000
a.py fields = ("username", "usable_password", "password1", "password2")
a.py num_tokens = num_patches // merge_size**2
config/locales/de.yml password: kennwort
lang/id/auth.php 'password' => 'sandi',
a.yml - uses: actions/checkout@§hex¶  with:¶    token: ${{ secrets.TOKEN }}
a.json "auth-token": {¶  "integrity": "sha512-§b64"¶}
go.sum example.org/token v1.0.0 h1:§b64
a.toml name = "password-hash"¶checksum = "§hex"
a.py revision = "§hex"¶run("§uuid", "§hex")
a.py public_key = "§b64"
a.json {"id": "§id", "clientId": "§id"}
a.txt ssh-ed25519 AAAAC3NzaC1lZDI1NTE5§b64 me@host
a.css src: url(data:image/png;base64,§b64);
a.md See https://docs.example.org/d/§id/edit
a.txt -----BEGIN CERTIFICATE-----¶§b64¶§b64¶§id==¶-----END CERTIFICATE-----
a.cs filters.Add("overlay=eof_action=pass:repeatlast=0");
lang/ja/passwords.php 'password' => 'パスワードは6文字以上です。',
yarn.lock resolved "https://registry.example.org/js-tokens-4.0.0.tgz#§hex"
a.ts AcmePasswordManager = "§uuid",
a.sql ALTER TABLE refresh_tokens DROP FOREIGN KEY FK_20C9FB24A76ED395;
src/lang/en.json "accessToken": "Token",¶"roomHelp1": "It looks like !§id:home.example"
a.js const token = this.$parent.settings.Chat360messengerAuthToken;
a.go emit(ssa.OpAMD64VCVTQQ2PSX128, "VCVTDQ2PSMasked128")
a.sh docker run -p 8080:80 app && mkdir -p build2027
`) {
			content := replacer.Replace(current.template)
			if actual, _ := secrets.New().RedactFile(current.path, content); actual != content {
				t.Fatalf("%s: %q became %q", current.path, content, actual)
			}
		}
	}
}

func TestContainsSecret(t *testing.T) {
	value := newGenerator().generateString(base62, 32)
	for expected, table := range map[bool]string{
		false: `
.npmrc save-exact=true¶registry=https://registry.example.org/
.npmrc //registry.example.org/:_authToken=${NPM_TOKEN}
.env PORT=3000¶DEBUG=true¶API_KEY=
.envrc use flake
.pgpass # host:port:database:user:password
secrets.yaml password: "{{ vault_password }}"`,
		true: `
.npmrc //registry.example.org/:_authToken=§
.env UPSTREAM=§
.env DB_PASSWORD=swordfish
.vault_pass swordfish
.pgpass db:*:app:app:swordfish
.netrc machine example.org login app password swordfish
.htpasswd app:$apr1$abc$§
config/master.key §
store.p12 ` + "0\x82\x00\x01",
	} {
		for _, current := range parseForms(table) {
			content := strings.ReplaceAll(current.template, "§", value)
			if !secrets.IsCredentialFile(current.path) || secrets.New().ContainsSecret(current.path, content) != expected {
				t.Errorf("%s: %q: expected a credential file with ContainsSecret=%v", current.path, content, expected)
			}
		}
	}
}

func TestInvariantsForAllForms(t *testing.T) {
	g := newGenerator()
	for _, current := range slices.Concat(passwordForms, tokenForms, unnamedForms) {
		for _, secret := range []string{g.generateString(base62, 32), g.generateChosenPassword()} {
			content := strings.ReplaceAll(current.template, "§", secret)
			checkInvariants(t, nil, content, content)
			expected, _ := secrets.New().RedactFile(current.path, content)
			actual, _ := secrets.New().RedactFile(strings.ToUpper(current.path), "\ufeff"+strings.ReplaceAll(content, "\n", "\r\n"))
			if containsFragment(actual, secret) && !containsFragment(expected, secret) {
				t.Errorf("%s: a byte-order mark, CRLF or an upper-case path prevents redaction: %q", current.path, actual)
			}
		}
	}
}
