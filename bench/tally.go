package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"
)

// A tally is the number of requests for each minute and status.
type tally map[bucket]int64

type bucket struct {
	minute int64 // its start, in Unix time
	status int
}

func tallyAccessLog(lines int64) (tally, error) {
	t, access := tally{}, newAccessLog()
	var line []byte
	for range lines {
		line = access.Append(line[:0])
		if err := t.addLine(line); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// addLine counts a line of the generated log. It shares no code with the parser whose work it checks.
func (t tally) addLine(line []byte) error {
	_, rest, _ := bytes.Cut(line, []byte(" ["))
	stamp, rest, _ := bytes.Cut(rest, []byte(`] "`))
	_, rest, _ = bytes.Cut(rest, []byte(`" `))
	code, _, _ := bytes.Cut(rest, []byte(" "))
	at, badTime := time.Parse("02/Jan/2006:15:04:05 -0700", string(stamp))
	status, badStatus := strconv.Atoi(string(code))
	if badTime != nil || badStatus != nil {
		return fmt.Errorf("%q is not a line of the access log", line)
	}
	t[bucket{at.Truncate(time.Minute).Unix(), status}]++
	return nil
}

// addRow counts a window's row. An update has the window's total so far; other rows add up.
func (t tally) addRow(text []byte, update bool) error {
	var row struct {
		Start  time.Time `json:"window_start"`
		Status int       `json:"status"`
		Hits   int64     `json:"hits"`
	}
	if err := json.Unmarshal(text, &row); err != nil {
		return fmt.Errorf("%q is not a window's row: %w", text, err)
	}
	if b := (bucket{row.Start.Unix(), row.Status}); update {
		t[b] = max(t[b], row.Hits)
	} else {
		t[b] += row.Hits
	}
	return nil
}

// failed returns the part with a status of 500 or more.
func (t tally) failed() tally {
	part := maps.Clone(t)
	maps.DeleteFunc(part, func(b bucket, _ int64) bool { return b.status < 500 })
	return part
}

// compare names a difference, if there is one.
func (t tally) compare(want tally) error {
	for _, buckets := range []tally{want, t} {
		for b := range buckets {
			if t[b] != want[b] {
				return fmt.Errorf("the output has %d requests with status %d in the minute from %v, and should have %d",
					t[b], b.status, time.Unix(b.minute, 0).UTC(), want[b])
			}
		}
	}
	return nil
}

// verifyTally fails unless the job's topic has the tally that the job wants. It reads once more if it has not:
// the last marker is written after the commit's answer.
func (c *cluster) verifyTally(ctx context.Context, j job, updates bool) (err error) {
	for range 2 {
		got := tally{}
		add := got.addLine
		if j.Count {
			add = func(row []byte) error { return got.addRow(row, updates) }
		}
		if err = c.scan(ctx, j.Topic, add); err == nil {
			err = got.compare(j.want)
		}
		if err == nil || sleep(ctx, 10*pollInterval) != nil {
			break
		}
	}
	return err
}
