package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/config"
)

const twoChannels = `
channels: {c: , d: }
sinks: {x: {type: stdout, channel: c}, y: {type: stdout, channel: d}}`

func TestRoutesAndGroupsAreChecked(t *testing.T) {
	checkErrors(t, []finding{
		{"no default", `sources: {a: {type: file, route: {by: level, cases: {e: c, w: d}}}}` + twoChannels,
			`1:27: source "a": route.default: say where the other events go: name channels, or write default: [] for none`},
		{"an unknown channel", `sources: {a: {type: file, route: {by: level, cases: {e: cc}, default: d}}}` + twoChannels,
			`1:57: source "a": route.cases.e: there is no channel "cc" (did you mean "c"?)`},
		{"two conditions", `sources: {a: {type: file, route: {rules: {all: {a: 1}, when: b, channels: c}, default: d}}}` + twoChannels,
			`1:62: source "a": route.rules.when: a rule has exactly one of all, any and when`},
		{"a priority without failover", `
sources: {a: {type: file}}
channels: {c: {group: {mode: round-robin}}}
sinks: {x: {type: stdout, channel: c, priority: 1}, y: {type: stdout, channel: c}}`,
			`3:49: sink "x": priority: it is only for a sink whose channel has group: {mode: failover}`},
		{"a hash of nothing", `
sources: {a: {type: file}}
channels: {c: {group: {mode: hash}}}
sinks: {x: {type: stdout, channel: c}, y: {type: stdout, channel: c}}`,
			`2:30: channel "c": group.mode: hash needs field, as in field: user.id`},
		{"an optional channel that blocks", `
sources: {a: {type: file}}
channels: {c: {type: disk, optional: true, when_full: block}}
sinks: {x: {type: stdout, channel: c}}`,
			`2:55: channel "c": when_full: an optional channel never blocks: choose drop-oldest or drop-newest`},
		{"one port twice", `
sources: {a: {type: socket, listen: 514}, b: {type: socket, listen: 514}}
sinks: {x: {type: stdout}}`,
			`1:43: source "b": source "a" already uses tcp 127.0.0.1:514`},
		{"one port on all addresses and on one", `
sources: {a: {type: socket, listen: '0.0.0.0:514'}, b: {type: socket, listen: 514}}
sinks: {x: {type: stdout}}`,
			`1:53: source "b": source "a" already uses tcp 0.0.0.0:514`},
		{"the admin port", `
sources: {a: {type: socket, listen: 9310}}
admin: {listen: 9310}
sinks: {x: {type: stdout}}`,
			`1:11: source "a": admin already uses tcp 127.0.0.1:9310`},
	})
}

func TestWhatACrashWouldLoseIsWarnedOf(t *testing.T) {
	checkWarnings(t, []finding{
		{"in memory", "sources: {a: {type: socket}}\nsinks: {x: {type: stdout}}",
			`1:11: source "a": cannot read its events again, so a crash loses those in the memory channel x: use a disk channel`},
		{"on disk", "sources: {a: {type: socket}}\nchannels: {c: {type: disk}}\nsinks: {x: {type: stdout, channel: c}}", ``},
		{"a field that only the route reads is used", `sources: {a: {type: file, fields: {app: x}, route: {by: app, cases: {x: c}, default: d}}}` + twoChannels, ``},
	})
}

func TestAProcessorThatMasksDoesNotPassFailuresOn(t *testing.T) {
	file := mustParse(t, "sources: {a: {type: file, processors: [{type: mask}, {type: opaque}]}}\nsinks: {x: {type: stdout}}")
	if p := file.Agent.Sources[0].Processors; p[0].OnError != config.DeadLetter || p[1].OnError != config.Pass {
		t.Errorf("on_error is %s and %s", p[0].OnError, p[1].OnError)
	}
}

func TestADigestChangesWithAComponentsOwnSettingsAlone(t *testing.T) {
	const text = "kafka: {brokers: one}\nsources: {a: {type: file, paths: a.log}}\nsinks: {x: {type: kafka, topic: logs}}"
	was := mustParse(t, text).Agent
	for _, c := range []struct {
		old, new     string
		source, sink bool
	}{
		{"kafka: {b", "# a comment\nkafka:   {b", true, true},
		{"a.log", "a.log, fields: {host: h}", true, true},
		{"a.log", "b.log", false, true},
		{"one", "two", true, false},
	} {
		is := mustParse(t, strings.Replace(text, c.old, c.new, 1)).Agent
		if was.Sources[0].Digest.Same(is.Sources[0].Digest) != c.source || was.Sinks[0].Digest.Same(is.Sinks[0].Digest) != c.sink {
			t.Errorf("with %q, the source should be the same: %t; and the sink: %t", c.new, c.source, c.sink)
		}
	}
}

func TestAFolderReadsAsOneFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join("conf", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir("conf", 0o700); err != nil {
		t.Fatal(err)
	}
	write("main.yaml", "kafka: {brokers: one}\nsinks: {x: {type: kafka, topic: logs}}\nsources:")
	write("a.yml", "\ufeffsources:\r\n  a: {type: file, paths: a.log}\r\n")
	write("b.yaml", "sources: {b: {type: file}}")
	write("empty.yaml", "# nothing")
	for _, ignored := range []string{".b.yaml", "b.yaml~", "b.yaml.dpkg-dist"} {
		write(ignored, "{")
	}
	file, err := config.Load("conf", components())
	if err != nil {
		t.Fatal(err)
	}
	want, _ := filepath.Abs("conf/a.log")
	if s := file.Agent.Sources; len(s) != 2 || s[0].Settings.(*fileSettings).Paths[0] != want {
		t.Errorf("the sources are %+v", s)
	}
	for text, want := range map[string]string{
		"sources: {a: {type: file}}":            `conf/b.yaml:1:11: the name "a" is already used, on line 2 of conf/a.yml`,
		"kafka: {brokers: two}":                 `conf/main.yaml:1:1: "kafka" is already set, on line 1 of conf/b.yaml`,
		"\nsources: {b: {type: file, path: x}}": `conf/b.yaml:2:27: source "b": unknown setting "path" (did you mean "paths"?)`,
		"[a]":                                   `conf/b.yaml:1:1: expected a mapping of settings, not a list`,
	} {
		write("b.yaml", text)
		if _, err := config.Load("conf", components()); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
