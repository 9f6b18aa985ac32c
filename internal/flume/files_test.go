package flume_test

import (
	"strings"
	"testing"
)

func TestFileSourcesAreTranslatedOrRefused(t *testing.T) {
	for keys, wanted := range map[string][]string{
		`type=TAILDIR; filegroups=g; filegroups.g=/l/.*\\.log; positionFile=/p`: {"runs", "'/l/*.log'", "take_over: /p"},
		"type=TAILDIR; filegroups=g; filegroups.g=/l/a.log":                     {"runs", "name_regex: '^(?:a.log)$'"},
		"type=spooldir; spoolDir=/s; deletePolicy=immediate":                    {"runs", "then: delete", ".COMPLETED"},
		"type=spooldir; spoolDir=/s; deserializer=AVRO":                         {"refused", "only LINE"},
		"type=exec; command=tail -n +0 -F /a /b":                                {"runs", "paths: [/a, /b] start: earliest"},
		"type=exec; command=tail --follow=name /a":                              {"runs", "start: latest"},
		"type=exec; command=tail -F /a | cat; shell=/bin/sh -c":                 {"runs", "type: exec", "restart: never"},
	} {
		got := netImport(keys)
		for _, text := range wanted {
			if !strings.Contains(got, text) {
				t.Errorf("%s: want %q in\n%s", keys, text, got)
			}
		}
	}
}
