package flume_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
)

func TestACommandsVariablesKeepTheirPlacesAndTheirValuesStayOut(t *testing.T) {
	for name, value := range map[string]string{
		"WORD": "hush", "LOGIN": "-p hush", "FLUME_LOGIN_1": "-p", "FLUME_LOGIN_2": "hush",
		"OPTS": "1 1", "FLUME_OPTS_1": "1", "FLUME_OPTS_2": "1",
	} {
		t.Setenv(name, value)
	}
	const shell = "uptime\na1.sources.r1.shell = "
	for command, want := range map[string]string{
		"fetch ${env:LOGIN} --all":              "[fetch, '${FLUME_LOGIN_1}', '${FLUME_LOGIN_2}', '--all']",
		"/opt/app1/poll 8010 ${env:OPTS}":       "[/opt/app1/poll, '8010', '${FLUME_OPTS_1}', '${FLUME_OPTS_2}']",
		"vmstat ${env:NOT_SET:--n 1}":           "[vmstat, '-n', '1']",
		"fetch ${env:WORD:-a b} $${kept}":       "[fetch, '${WORD:-a b}', '$${kept}']",
		shell + "sshpass -p ${env:WORD} ssh it": "[sshpass, '-p', '${WORD}', ssh, it, uptime]",
		shell + "sshpass ${env:LOGIN} ssh it":   "[sshpass, '${FLUME_LOGIN_1}', '${FLUME_LOGIN_2}', ssh, it, uptime]",
	} {
		imported := mustImport(t, simplest+"a1.sources.r1.type = exec\na1.sources.r1.command = "+command)
		warnings := config.Problems(imported.File.Warnings).Error()
		if !strings.Contains(imported.YAML, want) || strings.Contains(imported.YAML+warnings, "hush") ||
			strings.Contains(want, "FLUME_") != strings.Contains(warnings, "_1, FLUME_") {
			t.Errorf("want %s, its stand-ins named and no secret in:\n%s%s", want, imported.YAML, warnings)
		}
		again, err := config.Parse("/etc/agent.yaml", []byte(imported.YAML), cli.Components())
		if err != nil || !reflect.DeepEqual(again.Agent.Sources[0].Settings, imported.File.Agent.Sources[0].Settings) {
			t.Errorf("this means something else (%v):\n%s", err, imported.YAML)
		}
	}
}
