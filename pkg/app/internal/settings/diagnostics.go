package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// listUnknownNames returns the names that are set but not in knownNames, and not used through $NAME.
func (s *Source) listUnknownNames(knownNames []string) []string {
	return lists.Filter(s.listNames(), func(name string) bool {
		isEnvironmentOnly := name == "ENV_FILE" && s.file[name].value == "" || strings.HasSuffix(name, "_proxy")
		return !slices.Contains(knownNames, name) && !s.referencedNames[name] && !isEnvironmentOnly
	})
}

func listKnownNames(variables []variable) (names []string) {
	for _, declared := range variables {
		names = append(names, declared.listNames()...)
	}
	return names
}

// checkUnknownNames returns an error for each misspelled name in the settings file, because the
// intended restriction would not apply. In the environment, which other programs share, it is a warning.
func (s *Settings) checkUnknownNames(variables []variable) error {
	var errs []error
	var ignoredNames []string
	knownNames := listKnownNames(variables)
	matcher := newNameMatcher(knownNames)
	for _, name := range s.Source.listUnknownNames(knownNames) {
		inFile, isInFile := s.Source.file[name]
		intendedName := matcher.findIntendedName(name, isInFile)
		switch {
		case intendedName != "" && isInFile:
			errs = append(errs, fmt.Errorf("%s (from %s) is not a setting%s Correct or delete the line",
				name, s.Source.describeOrigin(inFile), formatSuggestion(intendedName)))
		case intendedName != "":
			s.addWarning("%s has no effect%s", s.Source.describeVariable(name), formatSuggestion(intendedName))
		case isInFile && !isLegacyName(name):
			ignoredNames = append(ignoredNames, name)
		}
	}
	if len(ignoredNames) > 0 {
		const maxListedNames = 5
		listed := strings.Join(lists.Take(ignoredNames, maxListedNames), ", ")
		if len(ignoredNames) > maxListedNames {
			listed += fmt.Sprintf(" and %d more, which doctor lists", len(ignoredNames)-maxListedNames)
		}
		s.addWarning("%s contains unknown variables, which are ignored: %s", s.Source.FilePath, listed)
	}
	return errors.Join(errs...)
}

// ListIneffective describes each variable that is set but has no effect.
// Misspelled names are in Warnings or in the error of [Load] instead.
func (s *Settings) ListIneffective() (notes []string) {
	addNote := func(name, reason string) {
		notes = append(notes, s.Source.describeVariable(name)+" has no effect"+reason)
	}
	variables := s.listVariables()
	for _, declared := range variables {
		setNames := lists.Filter(declared.listNames(), s.Source.isSet)
		for index, name := range setNames {
			if index > 0 {
				addNote(name, ", because "+setNames[0]+" is set")
			}
			if inFile, value := s.Source.file[name], s.Source.getenv(name); inFile.value != "" && value != "" && inFile.value != value {
				notes = append(notes, name+" in "+s.Source.describeOrigin(inFile)+" is overridden by the environment")
			}
		}
	}
	knownNames := listKnownNames(variables)
	matcher := newNameMatcher(knownNames)
	for _, name := range s.Source.listUnknownNames(knownNames) {
		_, isInFile := s.Source.file[name]
		if (isInFile || hasProjectPrefix(name) || isLegacyName(name)) && matcher.findIntendedName(name, isInFile) == "" {
			addNote(name, "")
		}
	}
	notes = append(notes, s.listInactiveProviders()...)
	if s.Source.isSet("LEAN_TOOLS") && !s.Tools.leanMode {
		addNote("LEAN_TOOLS", " without LEAN_MODE=true")
	}
	return notes
}

// listInactiveProviders describes the providers that are disabled or partially configured.
func (s *Settings) listInactiveProviders() (notes []string) {
	for _, instance := range s.Providers.All {
		if instance.isConfigured() {
			if !s.Providers.isAllowed(instance) {
				notes = append(notes, "the provider "+instance.Name+" is disabled by ALLOWED_PROVIDERS or DISABLED_PROVIDERS")
			}
			continue
		}
		if instance.Definition.RequiresURL && instance.Key != "" {
			notes = append(notes, s.Source.describeVariable(instance.KeyVariable())+" has no effect without "+strings.ReplaceAll(instance.formatNames("API_URL"), " ", " or "))
		}
		for _, name := range lists.Filter([]string{instance.KeyVariable(), instance.URLVariable()}, s.Source.isSet) {
			if name != instance.RequiredVariable() {
				notes = append(notes, s.Source.describeVariable(name)+" has no effect without "+instance.RequiredVariable())
			}
		}
	}
	return notes
}
