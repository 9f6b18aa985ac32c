package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestALaterVersionOfAStoredFileIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	const one, two = `"version":1`, `"version":2`
	exits := func(f *folder, want string) { wantText(f.t, f.agent("--once").run(1).stderr.String(), want) }
	retries := func(f *folder, want string) {
		agent := f.agent().start()
		agent.awaitLog(want)
		agent.kill()
	}
	warns := func(f *folder, want string) {
		wantText(f.t, f.command("millrace", "dead-letters", "resend", "-c", "agent.yaml").run(0).stderr.String(), want)
	}
	for name, c := range map[string]struct {
		sample, file, old, later string
		refuses                  func(f *folder, want string)
		want                     string
	}{
		"positions":   {"agent", "data/positions", "positions 1", "positions 2", exits, "from a newer Millrace, with format 2"},
		"partitions":  {"agent", "data/sinks/out/partitions.json", one, two, retries, "has version 2: run the newer Millrace"},
		"dead letter": {"agent", "data/dead-letters/2026-12-25.ndjson", one, two, warns, "it has version 2, and this Millrace reads 1"},
		"identity":    {"once", "data/sinks/out/identity", "identity 1", "identity 2", exits, "from a newer Millrace"},
		"spool":       {"table", "data/sinks/rows/spool/spool.json", one, two, exits, "written by a later version of Millrace"},
		"ledger":      {"table", storedLane + "/records/00000000000000000004.json", one, two, retries, "it has format 2, and this Millrace reads up to 1"},
		"schema":      {"table", "table/_millrace/schema/00000000000000000001.json", `"value":{` + one, `"value":{` + two, exits, "schema has version 2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := storedCopy(embeddedKafka(t).folder(), c.sample)
			storedEdit(f, c.file, c.old, c.later)
			later := f.read(c.file)
			c.refuses(f, c.want)
			if f.read(c.file) != later {
				t.Errorf("%s has been changed", c.file)
			}
		})
	}
}

func TestALaterVersionOfAStoredDiskChannelIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	_, f := storedAgent(t)
	const segment = "data/channels/queue/00000000000000000004-3-12-b98da6c3"
	must(t, os.Rename(f.path(segment+".v1"), f.path(segment+".v2")))
	later := f.read(segment + ".v2")
	wantText(t, f.agent("--once").run(1).stderr.String(), "is in format 2, and this release reads format 1")
	if f.read(segment+".v2") != later {
		t.Error("the segment has been changed")
	}
}

func TestALaterVersionOfAStoredRecordStopsTheRunner(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		topic, key string
		status     int
	}{
		"header": {"totals-count-state", "h", 2}, "state": {"totals-count-state", "k", 1}, "shuffle": {"totals-count-shuffle", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka, f := storedTotals(t)
			records := storedRecords(f, "state.jsonl", "shuffle.jsonl")
			for _, r := range records {
				if r.Topic == c.topic && strings.HasPrefix(string(r.Key), c.key) {
					r.Value[0] = 2
				}
			}
			kafka.restore(records...)
			wantText(t, f.topology("--once").run(c.status).stderr.String(), c.topic, "it is in format 2, and this release reads format 1")
		})
	}
}
