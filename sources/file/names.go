package file

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Names never decide what a file holds. They say where to look for rotated files, which log a file
// belongs to, and how to order files of the same age.

// date is a day, and whatever digits follow it: a time, or a counter.
const date = `(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?(?:0[1-9]|[12]\d|3[01])(?:[-_.T:]?\d+)*`

var (
	// app.log.1, app.log-20261225, app.log.2026-12-25_10, app.log-1798193044, app.log.old
	rotatedAtEnd = regexp.MustCompile(`(?s)^(.+?)(?:[-_.]` + date + `|[-_.]\d{10,13}|\.\d{1,4}|\.old)$`)
	// app.1.log, app-2026-12-25.log, app.2026-12-25.0.log
	rotatedInside = regexp.MustCompile(`(?s)^(.+?)(?:[-_.]` + date + `|\.\d{1,3})(\.[A-Za-z]+)$`)
	// A date in a name, a folder, or three folders.
	dateInPath = regexp.MustCompile(date + `|(?:19|20)\d\d/[01]\d/[0-3]\d(?:/\d\d)?`)
)

// unpacked returns a name without the ending of a compressed file, or of one that is being compressed.
func unpacked(name string) string {
	switch ext := filepath.Ext(name); ext {
	case ".gz", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".zip":
		return strings.TrimSuffix(name, ext)
	case ".tmp":
		return unpacked(strings.TrimSuffix(name, ext))
	}
	return name
}

// stemOf returns the name that a file would have had before it was rotated. It is the name itself if
// that shows no rotation.
func stemOf(name string) string {
	name = unpacked(name)
	if m := rotatedAtEnd.FindStringSubmatch(name); m != nil {
		return m[1]
	}
	if m := rotatedInside.FindStringSubmatch(name); m != nil {
		return m[1] + m[2]
	}
	return name
}

// logOf returns the name of the log that a live path belongs to. Dated names and folders are one log.
func logOf(live string) string { return dateInPath.ReplaceAllString(live, "*") }

// compareNames orders the files of one log from old to new: app.log.2 before app.log.1, and dates as they come.
func compareNames(a, b string) int {
	number := func(path string) int {
		name, last := filepath.Base(path), 0
		for part := range strings.SplitSeq(name, ".") {
			if part != "" && len(part) <= 4 && strings.Trim(part, "0123456789") == "" {
				last, _ = strconv.Atoi(part) // it has only digits
			}
		}
		if last > 0 && dateInPath.MatchString(name) {
			return 0
		}
		return last
	}
	if na, nb := number(a), number(b); na != nb {
		return nb - na
	}
	// Numbers go by their value: 9 before 10.
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	if da, db := digits(a[same:]), digits(b[same:]); da != db && (min(da, db) > 0 || same > 0 && digits(a[same-1:]) > 0) {
		return da - db
	}
	return strings.Compare(a, b)
}
