package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// packageDirectoryNames are used only by package managers and tools.
var packageDirectoryNames = []string{
	"node_modules", "bower_components", "jspm_packages", ".venv", "site-packages", "__pycache__",
	".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".terraform", ".pnpm-store",
}

// ambiguousDirectoryNames are also used for a project's own source code.
var ambiguousDirectoryNames = []string{"vendor", "Pods", "venv"}

// dependencyMarkerGlobs match the files that a package manager writes in its directory.
var dependencyMarkerGlobs = []string{
	"modules.txt", "vendor.json", "composer/installed.json", "composer/autoload_real.php", "Manifest.lock", "pyvenv.cfg", "CACHEDIR.TAG",
	".package-lock.json", ".yarn-integrity", ".yarn-state.yml", ".modules.yaml",
	"bundle/ruby/*/specifications", "*/.cargo-checksum.json", "*.dist-info",
}

// HasDependencyName reports whether a package manager or tool uses name for its directory.
func HasDependencyName(name string) bool {
	return slices.Contains(packageDirectoryNames, name) || slices.Contains(ambiguousDirectoryNames, name)
}

// IsDependencyDirectory reports whether directory contains third-party code or a
// cache. If git tracks files in it, or its name is ambiguous, it must contain a marker file.
func IsDependencyDirectory(directory string, isTracked bool) bool {
	name := filepath.Base(directory)
	if !isTracked && slices.Contains(packageDirectoryNames, name) {
		return true
	}
	return HasDependencyName(name) && slices.ContainsFunc(dependencyMarkerGlobs, func(glob string) bool {
		matches, _ := fs.Glob(os.DirFS(directory), glob) // the patterns are valid
		return len(matches) > 0
	})
}
