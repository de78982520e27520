package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// ErrOutsideRoots is the error for a path outside [Config.Roots].
var ErrOutsideRoots = errors.New("outside the workspace roots; add its directory to EX_WORKSPACE_ROOTS, or send the text in attachments")

var (
	errNoAccess   = errors.New("this server reads no files for remote callers; configure roots (EX_WORKSPACE_ROOTS, or WithRoots in the library), or send the text in attachments")
	errTooBroad   = errors.New("the file system root, the home directory and its ancestors are not accepted; specify a project directory")
	errDeniedPath = errors.New("in a system or credential directory, which is never read; copy the file to another directory, or send it in attachments")
)

const superuserHome = "/root"

var systemDirectories = []string{
	"/etc", "/proc", "/sys", "/dev", "/boot", "/run/secrets", "/run/credentials", "/run/user", "/var/run", "/var/root",
	"/private/etc", "/private/var/db", "/private/var/root", "/System", "/Library/Keychains",
}

// homeCredentialPaths are relative to the home directory, and contain other programs' keys or sessions.
var homeCredentialPaths = []string{
	".config", ".docker", ".mozilla", ".thunderbird", ".pki", ".local/share/keyrings", ".m2/settings.xml",
	".gradle/gradle.properties", ".cache/huggingface/token", ".cursor/mcp.json", ".codex/config.toml",
	".gemini/settings.json", ".gemini/oauth_creds.json", ".claude/settings.json",
	"Library/Keychains", "Library/Cookies", "Library/Application Support",
	"AppData/Roaming", "AppData/Local/Google", "AppData/Local/Microsoft",
}

// credentialDirectoryNames are denied at any location, such as a Windows home directory under WSL.
var credentialDirectoryNames = []string{".ssh", ".aws", ".gnupg", ".kube", ".azure", ".password-store"}

// An accessPolicy decides from an absolute path alone whether it may be read.
type accessPolicy struct {
	isLocal, hasRoots bool

	// These compute their values on first use, with symbolic links resolved.
	getRoots, getDeniedPaths func() []string
	getHome                  func() string
}

func newAccessPolicy(config Config, mapper *pathMapper) *accessPolicy {
	p := &accessPolicy{isLocal: config.Local, hasRoots: len(config.Roots) > 0}
	p.getRoots = sync.OnceValue(func() []string { return mapper.resolveConfiguredPaths(config.Roots) })
	p.getHome = sync.OnceValue(func() string { return resolveSymlinks(config.Home) })
	p.getDeniedPaths = sync.OnceValue(func() []string {
		return slices.Concat(mapper.resolveConfiguredPaths(config.Private), systemDirectories, listUserDeniedPaths(p.getHome()))
	})
	return p
}

func listUserDeniedPaths(home string) (paths []string) {
	if home == "" {
		return nil
	}
	if runtime.GOOS == "windows" {
		drive := filepath.VolumeName(home)
		paths = append(paths, drive+`\Windows`, drive+`\ProgramData`)
	}
	for _, name := range homeCredentialPaths {
		paths = append(paths, filepath.Join(home, name))
	}
	// These are often symbolic links into a dotfiles repository.
	for _, name := range [...]string{".ssh", ".aws", ".gnupg", ".kube", ".config"} {
		if _, err := os.Readlink(filepath.Join(home, name)); err == nil {
			paths = append(paths, resolveSymlinks(filepath.Join(home, name)))
		}
	}
	return paths
}

func (p *accessPolicy) deniesAll() bool { return !p.isLocal && !p.hasRoots }

func (p *accessPolicy) checkAccess(absolutePath string) error {
	switch {
	case p.deniesAll():
		return errNoAccess
	case p.hasRoots && p.findOutermostRoot(absolutePath) == "":
		return ErrOutsideRoots
	case p.isTooBroad(absolutePath):
		return errTooBroad
	case p.isDenied(absolutePath):
		return errDeniedPath
	}
	return nil
}

// findOutermostRoot returns the shortest root that contains absolutePath, or "".
func (p *accessPolicy) findOutermostRoot(absolutePath string) (outermost string) {
	for _, root := range p.getRoots() {
		if containsPath(root, absolutePath) && (outermost == "" || len(root) < len(outermost)) {
			outermost = root
		}
	}
	return outermost
}

func (p *accessPolicy) isTooBroad(absolutePath string) bool {
	return containsPath(absolutePath, p.getHome()) || filepath.Dir(absolutePath) == absolutePath || absolutePath == superuserHome
}

func (p *accessPolicy) isDenied(absolutePath string) bool {
	for _, deniedPath := range p.getDeniedPaths() {
		if containsPath(deniedPath, absolutePath) {
			return true
		}
	}
	return hasCredentialDirectory(absolutePath, separator)
}

// IsCredentialPath reports whether a slash-separated path identifies a credential file, or a file in a credential directory.
func IsCredentialPath(path string) bool {
	return secrets.IsCredentialFile(path) || hasCredentialDirectory(path, "/")
}

func hasCredentialDirectory(path, pathSeparator string) bool {
	for name := range strings.SplitSeq(path, pathSeparator) {
		if strings.HasPrefix(name, ".") && slices.Contains(credentialDirectoryNames, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

func isVersionControlDirectory(name string) bool {
	return strings.EqualFold(name, ".git") || name == ".hg" || name == ".svn" || name == ".jj"
}
