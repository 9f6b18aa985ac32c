package main

import (
	"bufio"
	"errors"
	"os"
	"time"

	"github.com/millrace-io/millrace/internal/sample"
)

func newAccessLog() *sample.AccessLog {
	return sample.NewAccessLog(1, time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC), time.Millisecond)
}

// writeAccessLog writes the same lines every time, and returns their size.
func writeAccessLog(path string, lines int64) (size int64, err error) {
	return writeLines(path, lines, newAccessLog().Append)
}

// writeLines has next fill an empty buffer with each line. It syncs the file
// so that its write-back does not disturb the first runs.
func writeLines(path string, lines int64, next func([]byte) []byte) (size int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	out := bufio.NewWriterSize(file, 256<<10)
	var line []byte
	for range lines {
		line = next(line[:0])
		if _, err := out.Write(line); err != nil {
			return 0, err
		}
		size += int64(len(line))
	}
	return size, errors.Join(out.Flush(), file.Sync())
}
