package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/providers"
)

// Load reads the settings file and environ, which has the format of [os.Environ].
// The error lists every invalid setting. The result is never nil: after an error
// it contains the valid settings, for diagnostics only.
func Load(environ []string, definitions []providers.Definition) (*Settings, error) {
	source := newSource(environ)
	s := &Settings{Source: source, Proxy: map[string]string{}}
	errs := []error{source.findFile(), source.readFile(), s.Providers.addDefinitions(definitions, source.listNames())}
	if source.specifiedFilePath != "" && source.FilePath == "" {
		s.addWarning("ENV_FILE specifies %s, which is not a file, so no settings file was read; correct or unset ENV_FILE", source.specifiedFilePath)
	}

	variables := s.listVariables()
	for _, declared := range variables {
		errs = append(errs, s.applyVariable(declared))
	}
	errs = append(errs, s.Providers.applySharedSettings(s.Source, s.addWarning), s.checkUnknownNames(variables))
	s.deriveValues()
	s.Secrets = collectSecrets(source, s.Applied)
	if s.Storage.StateDirectory == "" {
		errs = append(errs, errors.New("the home directory is unknown; set EX_STATE_DIR to a directory for threads and logs"))
	}
	return s, errors.Join(errs...)
}

func (s *Settings) addWarning(format string, values ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, values...))
}

// applyVariable parses the default value, and then the value of the first name that is set.
func (s *Settings) applyVariable(declared variable) error {
	if declared.defaultValue != "" {
		if err := declared.set(declared.defaultValue); err != nil {
			return err
		}
	}
	for _, name := range declared.listNames() {
		if current, isSet := s.Source.lookup(name); isSet {
			if current.hasInvalidBytes {
				return fmt.Errorf("%s is not UTF-8; save the settings file as UTF-8", s.Source.describeVariable(name))
			}
			if err := declared.set(current.value); err != nil {
				return fmt.Errorf("%s %w", s.Source.describeVariable(name), err)
			}
			s.Applied = append(s.Applied, Value{Name: name, Origin: s.Source.describeOrigin(current), assignment: current})
			break
		}
	}
	return nil
}

// deriveValues sets the fields that depend on several variables.
func (s *Settings) deriveValues() {
	if !s.Routing.sentinelsEnabled {
		s.Defaults.Sentinels = nil
	}
	s.Defaults.SkipExpert = s.Defaults.SkipExpert || s.expertMode == "disabled"
	s.Defaults.Search = s.Defaults.Search && s.Providers.searchEnabled
	if !s.Source.isSet("LOG_LEVEL") && s.Defaults.NoProgress && !s.Logging.isAuggie {
		s.Logging.Level = slog.LevelError
	}
	s.Server.Daemon.ProviderMaxInflight = map[string]int{}
	for _, instance := range s.Providers.All {
		s.Server.Daemon.ProviderMaxInflight[instance.Name] = instance.daemonMaxInFlight
	}
	s.Storage.StateDirectory = cmp.Or(s.Storage.StateDirectory, s.Source.defaultStateDirectory)
}
