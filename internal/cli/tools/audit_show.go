package tools

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/internal/audit"
)

// auditRanges is how many ranges of each kind are shown for a log.
const auditRanges = 20

// auditKinds are the findings, worst first.
var auditKinds = []struct {
	name   string
	ranges func(*audit.Stream) []audit.Range
}{
	{"missing", func(s *audit.Stream) []audit.Range { return s.Missing }},
	{"unknown", func(s *audit.Stream) []audit.Range { return s.Unknown }},
	{"came twice", func(s *audit.Stream) []audit.Range { return s.Twice }},
	{"refused", func(s *audit.Stream) []audit.Range { return s.Refused }},
}

func (f *auditFlags) show(out io.Writer, topics []string, r *audit.Report) error {
	if f.asJSON {
		return json.NewEncoder(out).Encode(struct {
			Topics []string `json:"topics"`
			Gaps   int      `json:"gaps"`
			*audit.Report
		}{topics, r.Gaps(), r})
	}
	table := newTable(out)
	fmt.Fprintf(table, "Topic %s: %s.\n", strings.Join(topics, " and "), counted(r.Records, "record"))
	if r.Unmarked > 0 {
		fmt.Fprintf(table, "Not audited: %s without the header.\n", counted(r.Unmarked, "record"))
	}
	if r.Unreadable > 0 {
		fmt.Fprintf(table, "Not audited: %s whose header cannot be read (%s).\n", counted(r.Unreadable, "record"), r.WhyUnreadable)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(table, "Warning: %s.\n", warning)
	}
	if len(r.Streams) == 0 {
		return table.Flush()
	}
	fmt.Fprintln(table, "\nLOG\tSTREAMS\tRECORDS\tRESULT")
	var details strings.Builder
	for rest := r.Streams; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(s audit.Stream) bool { return s.Log != rest[0].Log })
		if n < 0 {
			n = len(rest)
		}
		printAuditedLog(table, &details, rest[:n])
		rest = rest[n:]
	}
	if details.Len() > 0 {
		fmt.Fprint(table, "\nLOG\tSTREAM\tFROM\tUP TO\tFINDING\n", details.String())
	}
	fmt.Fprintln(table, "\nWhat follows each stream's last record is unknown.")
	return table.Flush()
}

// printAuditedLog prints a row for the streams of one log, and rows of details.
func printAuditedLog(row, details io.Writer, streams []audit.Stream) {
	log := printable(streams[0].Log)
	var records int64
	var results []string
	detail := func(s *audit.Stream, r audit.Range, finding string, nth int) {
		if r.Why != "" {
			finding += ": " + r.Why
		}
		if nth <= auditRanges {
			fmt.Fprintf(details, "%s\t%s\t%d\t%d\t%s\n", log, printable(s.Stream), r.Start, r.End, finding)
		} else if nth == auditRanges+1 {
			fmt.Fprintf(details, "%s\t...\t\t\t--json lists the rest\n", log)
		}
	}
	complete := true
	for k, kind := range auditKinds {
		count := 0
		for i := range streams {
			for _, r := range kind.ranges(&streams[i]) {
				count++
				detail(&streams[i], r, kind.name, count)
			}
		}
		if count > 0 {
			results, complete = append(results, counted(int64(count), "range")+" "+kind.name), complete && k > 1
		}
	}
	if complete {
		results = slices.Insert(results, 0, "complete")
	}
	headless := 0
	for i := range streams {
		s := &streams[i]
		if records += s.Records; !s.HeadKnown {
			headless++
			detail(s, audit.Range{End: s.Start}, "unknown: the head is not in the topic", headless)
		}
	}
	if headless > 0 {
		results = append(results, "head unknown")
	}
	fmt.Fprintf(row, "%s\t%d\t%d\t%s\n", log, len(streams), records, strings.Join(results, ", "))
}
