package secrets

import "strings"

// A role is what a name implies about the value that it is given. Roles are ordered by strength of evidence.
type role int

const (
	roleNone              role = iota
	rolePublic                 // a checksum, an identifier or a public key
	roleWeakKey                // a key, salt or cookie: redacted if generated, but not a finding
	roleCall                   // a function that takes credentials as positional arguments
	roleToken                  // a secret if generated
	roleAmbiguousPassword      // "pass" and "pwd" have other meanings: a secret unless it is plain words
	rolePassword               // any literal is a secret
)

// A wordClass is a set of categories of a word in a name.
type wordClass uint16

const (
	passwordWord     wordClass = 1 << iota // as the last word, the name is a password
	abbreviationWord                       // short for password, or an unrelated word
	tokenWord                              // anywhere, the name is a token
	weakWord                               // anywhere, the name may be a key
	keyQualifier                           // makes a key a credential
	publicWord                             // as the last word, the value is not a secret
	metadataWord                           // as the last word, the value only describes a secret
	cursorQualifier                        // before "token" or "key", the value is not a secret
	passQualifier                          // before "pass", the name is not a password
	labelWord                              // the name is that of a message, a route or a UI element
	callWord                               // the function takes credentials
	valueWord                              // the field contains the value of an enclosing or preceding name
	syntaxWord                             // a type, keyword or conversion between a name and its value
	stopWord                               // occurs in sentences, and not in passphrases
)

var wordClasses = func() map[string]wordClass {
	classes := map[string]wordClass{}
	for class, words := range map[wordClass]string{
		passwordWord:     "password passwd passphrase secret requirepass masterauth mnemonic psk passcode rocommunity rwcommunity passwort kennwort senha contrasena",
		abbreviationWord: "pass pwd pw pword storepass keypass dbpass rootpw bindpw",
		tokenWord:        "password passwords passwd passphrase secret secrets token credential credentials creds apikey apikeys bearer",
		weakWord: `key keys tokens salt pepper seed cookie cookies session sess sid phpsessid hmac jwt auth oauth pat license licence dsn
			webhook private priv code community`,
		keyQualifier: `api access priv private auth app application account client master sign signing encrypt encryption license licence
			subscription service admin shared preshared hmac jwt aes deploy consumer`,
		publicWord: `id ids uuid guid uid oid hash hashes sha md digest checksum checksums sum integrity commit rev revision etag fingerprint
			thumbprint nonce boundary arn ref version public pub pubkey publishable sitekey cert certificate crt image img icon logo font
			blurhash alphabet chars charset characters address pattern regex class slug verification signature proof wallet`,
		metadataWord:    "name path file filename dir url uri type",
		cursorQualifier: "page next cache continuation cursor idempotency foreign partition sort public pub publishable",
		passQualifier: `low high band all first second third last next final single multi one two render forward backward shadow depth
			fastcgi uwsgi grpc scgi by num n per must should did will can tests compiler optimization boarding`,
		labelWord: `reset forgot forgotten change changed show hide toggle invalid wrong incorrect enter missing require required
			use has is label error err msg message title hint prompt route view event action icon type field update edit generate weak`,
		callWord: `login logon signin connect connection authenticate authentication auth credential credentials hmac sign encrypt decrypt
			cipher pdo mysqli sequelize bind client signer fernet hashpw bcrypt superuser btoa init basic`,
		valueWord: "value val default defaultvalue fallback string str data text content plaintext",
		syntaxWord: `b r u f new const let var final static return or else unwrap from to of into get getenv env environ fetch os process bytes
			byte buffer utf encode secure plain as is cdata eof eot lambda std`,
		stopWord: "the and not you your for are was has been must can with this that from please should will too does enter invalid",
	} {
		for word := range strings.FieldsSeq(words) {
			classes[word] |= class
		}
	}
	return classes
}()

// classifyWord returns the categories of word, which consists of ASCII letters in any case.
func classifyWord(word string) wordClass {
	var lowered [16]byte
	if len(word) > len(lowered) {
		return 0
	}
	for i := range len(word) {
		lowered[i] = word[i] | 0x20
	}
	return wordClasses[string(lowered[:len(word)])]
}

// A parsedName summarises the words of an identifier.
type parsedName struct {
	text             string // without trailing digits and separators
	last, beforeLast wordClass
	union            wordClass
	isNeutral        bool // every word is a valueWord or a syntaxWord
}

func parseName(text string) parsedName {
	name := parsedName{text: strings.TrimRight(text, "0123456789_-"), isNeutral: true}
	for word, end := findNextWord(text, 0); word != ""; word, end = findNextWord(text, end) {
		name.beforeLast, name.last = name.last, classifyWord(word)
		if name.last == 0 && len(word) > len("tokens") && hasWordPrefix(word, "token", "secret", "password", "credential", "apikey") &&
			!hasWordPrefix(word, "tokeni", "secreta", "passwordless") {
			name.last = tokenWord // words without a separator, such as tokenvalue
		}
		name.union |= name.last
		name.isNeutral = name.isNeutral && name.last&(valueWord|syntaxWord) != 0
	}
	return name
}

func (name parsedName) classifyRole() role {
	switch text := name.text; {
	case hasSuffixFold(text, "existingsecret", "pullsecret"): // Kubernetes: the name of a secret that is stored elsewhere
		return roleNone
	case name.last&passwordWord != 0,
		hasSuffixFold(text, "password", "passwd", "passphrase", "secret", "secret_key", "secretkey", "secret-key", "seed_phrase", "seedphrase", "to-securestring"):
		return rolePassword
	case name.last&abbreviationWord != 0 && name.beforeLast&passQualifier != 0:
		return roleNone
	case hasSuffixFold(text, "_pass"):
		return rolePassword
	case name.last&abbreviationWord != 0, hasSuffixFold(text, "pwd", "storepass", "dbpass"):
		return roleAmbiguousPassword
	case hasSuffixFold(text, "sessionid", "session_id", "secret_id", "secretid"), text == "sig":
		return roleToken
	case text == "appid", strings.HasSuffix(text, "-Signature"), text == "Signature": // in a signed URL
		return roleWeakKey
	case hasSuffixFold(text, "signaturevalue", "proofvalue", "unique_key", "publickeypem"):
		return rolePublic
	case name.last&publicWord != 0, name.beforeLast&cursorQualifier != 0 && hasSuffixFold(text, "token", "key", "keys"):
		return rolePublic
	case name.last&metadataWord != 0:
		return roleNone
	}
	return name.classifyKeyRole()
}

func (name parsedName) classifyKeyRole() role {
	isKey := hasSuffixFold(name.text, "key") || name.union&weakWord != 0 && hasWordPrefix(name.text, "key")
	switch {
	case name.union&publicWord != 0 && hasWordPrefix(name.text, "public", "pub_", "pubkey"):
		return rolePublic
	case name.union&tokenWord != 0, isKey && name.union&keyQualifier != 0, strings.HasSuffix(name.text, "_KEY"),
		hasSuffixFold(name.text, "token", "apikey", "auth", "authorization", "accesskey", "privatekey", "authkey", "appkey"):
		return roleToken
	case name.last&callWord != 0, name.isCredentialAPI(), hasSuffixFold(name.text, "createuser", "create_user", "cookieparser"):
		return roleCall
	case isKey, name.union&weakWord != 0:
		return roleWeakKey
	case name.union&callWord != 0:
		return roleCall
	}
	return roleNone
}

// isCredentialAPI reports whether name is an object whose methods take credentials.
func (name parsedName) isCredentialAPI() bool {
	return strings.EqualFold(name.text, "jwt") || strings.EqualFold(name.text, "wifi") || hasSuffixFold(name.text, "keystore")
}

// isCalled reports whether rest, which follows name, passes arguments to it. `jwt = value` counts as well.
func (name parsedName) isCalled(rest string) bool {
	return strings.HasPrefix(rest, "(") || name.isCredentialAPI() || hasSuffixFold(name.text, "login")
}

// isVerb reports whether name is the English verb "pass" or Python's statement, given the text rest that follows it.
func (name parsedName) isVerb(rest string) bool {
	return strings.EqualFold(name.text, "pass") && !startsWithAssignment(truncateAfter(rest, 0, 32)) && !isByteAt(rest, 0, quotes+":>)},")
}

// isHash reports whether name is that of a hashed or encrypted password, which is redacted but is not a finding.
func (name parsedName) isHash() bool {
	return hasWordPrefix(name.text, "hashed", "encrypted", "crypted")
}

// endsInCredential reports whether name is a credential, like apiToken, and does not merely mention one, like tokenCount.
func (name parsedName) endsInCredential() bool {
	return name.last&(tokenWord|valueWord) != 0 || hasSuffixFold(name.text, "key", "token", "auth", "base")
}

// selectKind returns the Hit.Kind of a value with this name.
func (name parsedName) selectKind(nameRole role) string {
	if nameRole > roleToken && hasWordPrefix(name.text, "pass", "pw") || hasSuffixFold(name.text, "password") {
		return kindPassword
	}
	return kindToken
}
