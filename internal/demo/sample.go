package demo

import (
	"context"
	"os"
	"time"

	"github.com/millrace-io/millrace/internal/sample"
)

const (
	linesPerMinute = 3000
	// minutesOnce is how long the sample of a run with --once is.
	minutesOnce = 2
	// livePace is how often the live sample gains a minute. It starts liveLead ago, so as to have room to hurry.
	livePace, liveLead = 3 * time.Second, 24 * time.Hour
)

// sampleLog is the access log of a web server that does not exist. It grows by whole minutes, so that a window
// that closes during a pause is complete.
type sampleLog struct {
	file     *os.File
	requests *sample.AccessLog
	end      time.Time
}

func newSampleLog(path string, once bool) (*sampleLog, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	lead := liveLead
	if once {
		lead = minutesOnce * time.Minute
	}
	start := time.Now().Add(-lead).Truncate(time.Minute)
	return &sampleLog{file, sample.NewAccessLog(1, start, time.Minute/linesPerMinute), start}, nil
}

func (l *sampleLog) write(minutes int) error {
	var text []byte
	for range minutes * linesPerMinute {
		text = l.requests.Append(text)
	}
	l.end = l.end.Add(time.Duration(minutes) * time.Minute)
	_, err := l.file.Write(text)
	return err
}

func (l *sampleLog) keepWriting(ctx context.Context) error {
	if _, err := l.file.WriteString("This is no request, so that the console has a dead letter to show.\n"); err != nil {
		return err
	}
	for {
		if err := l.write(1); err != nil {
			return err
		}
		select {
		case <-time.After(max(livePace, time.Until(l.end))):
		case <-ctx.Done():
			return nil
		}
	}
}
