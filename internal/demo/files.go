package demo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/millrace-io/millrace/internal/sample"
)

const (
	sampleLines = 20_000
	// sampleStep is the time between the sample's requests.
	sampleStep = 20 * time.Millisecond
)

// sampleLog is the access log of a web server that does not exist.
type sampleLog struct {
	file     *os.File
	requests *sample.AccessLog
}

func newSampleLog(path string) (*sampleLog, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &sampleLog{file, sample.NewAccessLog(1, time.Now().Add(-sampleLines*sampleStep), sampleStep)}, nil
}

func (l *sampleLog) write(lines int) error {
	var text []byte
	for range lines {
		text = l.requests.Append(text)
	}
	_, err := l.file.Write(text)
	return err
}

func (l *sampleLog) keepWriting(ctx context.Context) error {
	for tick := time.Tick(sampleStep); ; {
		select {
		case <-tick:
			if err := l.write(1); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// formatOf guesses a file's format for parse from its first line, and returns "" for plain text.
func formatOf(path string) (_ string, err error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	lines := bufio.NewScanner(f)
	lines.Scan() // an empty file, or an endless line, is plain text
	line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
	access := regexp.MustCompile(`^\S+ \S+ .+ \[\d\d/\w{3}/\d{4}:.+\] ".*" \d{3} \S+( ")?`).FindSubmatch(line)
	switch {
	case bytes.HasPrefix(line, []byte(`{"`)):
		return "json", nil
	case access == nil:
		return "", nil
	case access[1] == nil:
		return "common", nil
	}
	return "combined", nil
}
