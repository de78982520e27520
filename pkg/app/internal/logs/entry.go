package logs

import (
	"encoding/json"
	"log/slog"
	"time"
)

type entry struct {
	timestamp       time.Time
	level           slog.Level
	logger, message string
}

func (e entry) levelName() string {
	if e.level == slog.LevelWarn {
		return "WARNING"
	}
	return e.level.String()
}

func (e entry) formatText() []byte {
	line := e.timestamp.AppendFormat(make([]byte, 0, len(e.message)+64), time.DateTime+",000")
	for _, field := range [...]string{e.logger, e.levelName(), e.message} {
		line = append(append(line, " - "...), field...)
	}
	return append(line, '\n')
}

func (e entry) formatJSON() []byte {
	line, _ := json.Marshal(struct { // strings always encode
		Time    string `json:"ts"`
		Level   string `json:"level"`
		Logger  string `json:"logger"`
		Message string `json:"msg"`
	}{e.timestamp.Format(time.DateTime), e.levelName(), e.logger, e.message})
	return append(line, '\n')
}
