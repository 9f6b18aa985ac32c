package spawn

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	maxLine = 4 << 10
	// In each period so many lines are logged, and a program that prints so many bytes is flooding.
	period, mostLines, floodBytes = 10 * time.Second, 1000, 16 << 20
)

var errFlood = errors.New("it floods its output with over 16 MiB in 10 s, and was killed")

// Output puts what a program prints in the log, line by line. A line that is a JSON object with a message keeps its
// level and its other fields. Its methods may be called from any goroutine.
type Output struct {
	log     zerolog.Logger
	flooded func(error)

	mu           sync.Mutex
	since        time.Time
	lines, bytes int
	last         string
	panicked     bool
}

// Copy logs all that r gives.
func (o *Output) Copy(r io.Reader) {
	lines := bufio.NewReaderSize(r, maxLine)
	for inLine := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if inLine {
			o.Admit(len(line), 0)
		} else {
			o.Line(line)
		}
		inLine = more
	}
}

// Admit counts output, and reports whether it may be logged.
func (o *Output) Admit(bytes, lines int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.since) >= period {
		o.endPeriod()
	}
	if o.bytes <= floodBytes && o.bytes+bytes > floodBytes {
		o.flooded(errFlood)
	}
	o.bytes, o.lines = o.bytes+bytes, o.lines+lines
	return o.lines <= mostLines
}

func (o *Output) endPeriod() {
	if o.lines > mostLines {
		o.log.Warn().Msgf("%d lines of its output are left out of the log, which takes %d in %s", o.lines-mostLines, mostLines, period)
	}
	o.since, o.lines, o.bytes = time.Now(), 0, 0
}

func (o *Output) sumUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.endPeriod()
}

// Line logs one line.
func (o *Output) Line(line []byte) {
	admitted := o.Admit(len(line)+1, 1)
	if line = bytes.TrimSpace(line[:min(len(line), maxLine)]); len(line) == 0 {
		return
	}
	if admitted && o.structured(line) {
		return
	}
	text := string(line)
	if admitted {
		o.log.Info().Msg(text)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.panicked { // Go says why first, and where afterwards
		o.last, o.panicked = text, strings.HasPrefix(text, "panic: ") || strings.HasPrefix(text, "fatal error: ")
	}
}

func (o *Output) structured(line []byte) bool {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(line))
	if decoder.UseNumber(); line[0] != '{' || decoder.Decode(&fields) != nil {
		return false
	}
	message, is := fields["message"].(string)
	if !is {
		return false
	}
	name, _ := fields["level"].(string)
	level, err := zerolog.ParseLevel(strings.Replace(strings.ToLower(name), "warning", "warn", 1))
	if err != nil || level > zerolog.PanicLevel {
		level = zerolog.InfoLevel
	}
	maps.DeleteFunc(fields, func(name string, _ any) bool { return name == "message" || name == "level" || name == "time" })
	o.log.WithLevel(min(max(level, zerolog.DebugLevel), zerolog.ErrorLevel)).Fields(fields).Msg(message)
	return true
}

func (o *Output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last == "" {
		return ""
	}
	return fmt.Sprintf(", after printing %.300q", o.last)
}
