package flume_test

import (
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/config"
)

func TestAnAvroSourcesRulesLetInWhomFlumeWould(t *testing.T) {
	const avro = simplest + "a1.sources.r1.type = avro\na1.sources.r1.ipFilter = true\na1.sources.r1.ipFilterRules = "
	for rules, c := range map[string]struct {
		access  string
		warning string
	}{
		"allow:ip:10.0.0.1,deny:ip:*":                   {"['allow 10.0.0.1', 'deny all']", ""},
		"allow:ip:10.0.0.1,deny:ip:*,allow:ip:10.0.0.2": {"['allow 10.0.0.1', 'deny all']", "those after it are left out"},
		"deny:ip:10.0.0.1":                              {"['deny 10.0.0.1']", ""},
		"allow:ip:10.0.0.1":                             {"['allow 10.0.0.1', 'allow all']", "every sender is allowed"},
	} {
		imported := mustImport(t, avro+rules)
		warnings := config.Problems(imported.File.Warnings).Error()
		if !strings.Contains(imported.YAML, "access: "+c.access) || !strings.Contains(warnings, c.warning) || c.warning == "" && strings.Contains(warnings, "ipFilterRules") {
			t.Errorf("%s became:\n%s%s", rules, imported.YAML, warnings)
		}
	}
}
