package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

// A contender is one row of the table.
type contender struct {
	name    string // for -only
	label   string
	daemon  bool // it runs until it is stopped
	offline bool // it sends nothing to Kafka
	markers bool // it writes transactions, whose markers take offsets too
	updates bool // each count that it writes replaces the one before
	json    bool // it parses each line, and sends the fields
	stalls  bool // now and then, so a run that fails is made once more
	mayFail bool // a failure is a row of the table, not the end of the benchmark

	// setUp finds, fetches or builds the program, once and before any run.
	setUp  func(context.Context, *options) (launcher, error)
	launch launcher
	// verify, unless nil, checks the work of one that is offline.
	verify func(job) error
	// lighter, unless nil, is what a slow one does in place of the others' job.
	lighter *job
}

// A launcher writes the configuration for one job and returns the command line.
type launcher func(job) ([]string, error)

// A job is one run's task. Configuration templates use its fields.
type job struct {
	Dir     string // empty, and the contender's own
	File    string // or a pattern
	Lines   int64
	Brokers string // comma-separated
	Topic   string
	Codec   string
	Poll    bool   // look at the files now and then, instead of watching them
	Follow  bool   // run as a daemon, and send lines as soon as they come
	Port    int    // to listen on, in place of File
	Syslog  bool   // what comes to the port
	Input   string // a topic to read, in place of File
	Count   bool   // the lines of Input, instead of keeping the failed requests
	JSON    bool   // parse each line, and send the fields
	Keyed   bool   // by each line's first word
	Workers int    // of a slow bolt

	want tally // of the output that comes of Input
}

// yardstick names the shipper that the others are compared with.
const yardstick = "kcat"

// shippers ship a finished file.
var shippers = []contender{
	{name: "floor", label: "floor: read and snappy only", setUp: setUpFloor, offline: true},
	{name: "millrace", label: "Millrace, headers: []", setUp: setUpMillrace(noHeaders)},
	{name: "millrace-host", label: "Millrace, default host header", setUp: setUpMillrace("")},
	{name: "millrace-once", label: "Millrace, exactly once", setUp: setUpMillrace(noHeaders + "\n    delivery: exactly-once"), markers: true},
	{name: "millrace-disk", label: "Millrace, disk channel", setUp: setUpMillrace(noHeaders + "\n    channel: buffer\nchannels: {buffer: {type: disk}}")},
	{name: "millrace-watched", label: "Millrace, metrics and reports", setUp: setUpMillrace(noHeaders + "\nadmin: {listen: 0}\nreport: {interval: 1s}")},
	{name: "millrace-audit", label: "Millrace, audit", setUp: setUpMillrace(noHeaders + "\n    audit: true")},
	{name: "millrace-json", label: "Millrace, parsed, as JSON", setUp: setUpMillrace(noHeaders), json: true},
	{name: yardstick, label: "kcat -P -l", setUp: setUpKcat},
	{name: "flume", label: "Flume " + flumeVersion + ", taildir", setUp: setUpFlume, daemon: true},
	{name: "rsyslog", label: "rsyslog, imfile", setUp: setUpRsyslog, daemon: true},
}

// followers follow files as they grow.
var followers = []contender{
	{name: "millrace", label: "Millrace", setUp: setUpMillrace(""), daemon: true},
	{name: "rsyslog", label: "rsyslog, imfile", setUp: setUpRsyslog, daemon: true, mayFail: true},
}

// idlers also include one that is too slow to time: it looks every 10 s.
var idlers = append(slices.Clip(followers),
	contender{name: "rsyslog-polling", label: "rsyslog, polling", setUp: setUpPollingRsyslog, daemon: true, mayFail: true})

// listeners take lines from TCP connections.
var listeners = []contender{
	{name: "millrace", label: "Millrace", setUp: setUpMillrace(""), daemon: true},
	{name: "rsyslog", label: "rsyslog, imptcp", setUp: setUpRsyslog, daemon: true, mayFail: true},
}

// processors read a topic to its end.
var processors = []contender{
	{name: "floor", label: "floor: fetch and decompress", setUp: setUpFetchFloor, offline: true},
	{name: "millrace", label: "Millrace", setUp: setUpRunner},
	{name: streamsName, label: "Kafka Streams " + streamsVersion, setUp: setUpStreams, updates: true},
	{name: stormName, label: "Storm " + stormVersion, setUp: setUpStorm, stalls: true},
}

func namesOf(contenders []contender) []string {
	var names []string
	for _, c := range contenders {
		names = append(names, c.name)
	}
	return names
}

func without(contenders []contender, name string) []contender {
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.name == name })
}

// choose returns the contenders in a comma-separated list, in the table's order.
func choose(from []contender, list string) ([]contender, error) {
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.Contains(namesOf(from), name) {
			return nil, fmt.Errorf("unknown contender %q: choose from %s", name, strings.Join(namesOf(from), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(from), func(c contender) bool { return !slices.Contains(names, c.name) }), nil
}

// configure expands a template into a file in the job's folder and returns its path.
func (j job) configure(name, text string) (string, error) {
	t, err := template.New(name).Funcs(template.FuncMap{"list": quotedList}).Parse(text)
	if err != nil {
		return "", err
	}
	var config strings.Builder
	if err := t.Execute(&config, j); err != nil {
		return "", err
	}
	path := filepath.Join(j.Dir, name)
	return path, os.WriteFile(path, []byte(config.String()), 0o600)
}

// quotedList turns a,b into ["a", "b"], which both YAML and rsyslog read.
func quotedList(commaSeparated string) string {
	return `["` + strings.ReplaceAll(commaSeparated, ",", `", "`) + `"]`
}
