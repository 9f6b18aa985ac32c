package flume_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flume"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
)

const icptMillis = "regex_extractor\nregex=(.*)\nserializers=s\nserializers.s.name=t\n" +
	"serializers.s.type=org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer\nserializers.s.pattern="

// icptImport takes an interceptor's type and then its properties, which are the file's first lines.
func icptImport(interceptor string) (*flume.Imported, error) {
	const prefix = "a.sources.r.interceptors.i."
	text := prefix + "type=" + strings.ReplaceAll(interceptor, "\n", "\n"+prefix) + `
a.sources=r
a.channels=c
a.sinks=k
a.sources.r.type=netcat
a.sources.r.bind=127.0.0.1
a.sources.r.port=4444
a.sources.r.channels=c
a.sources.r.interceptors=i
a.channels.c.type=memory
a.sinks.k.type=org.apache.flume.sink.kafka.KafkaSink
a.sinks.k.kafka.bootstrap.servers=127.0.0.1:19092
a.sinks.k.useFlumeEventFormat=true
a.sinks.k.channel=c
`
	return flume.Import("f.conf", []byte(text), "", slices.Concat(sources.All(), processors.All(), sinks.All()))
}

func TestInterceptorsBecomeProcessors(t *testing.T) {
	for interceptor, want := range map[string]string{
		"org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder\nprefix=web-": "type: stamp field: id with: uuid keep_existing: true prefix: web-",
		"host":                     "type: stamp field: host with: address",
		"static":                   `type: set defaults: key: value`,
		"regex_filter\nregex=WARN": "type: filter keep: 'body contains `WARN`'",
		"search_replace\nsearchPattern=(a)\nreplaceString=$1x": "fields: [body] pattern: '(a)' with: '$${1}x'",
		icptMillis + "yy-M-d 'o''clock' H%":                    "time_format: '%y-%m-%d o''clock %H%%'",
	} {
		imported, err := icptImport(interceptor)
		if err != nil {
			t.Errorf("%s: %v", interceptor, err)
		} else if !strings.Contains(strings.Join(strings.Fields(imported.YAML), " "), want) || len(imported.File.Warnings) > 0 {
			t.Errorf("got %s%v\nwant %s", imported.YAML, imported.File.Warnings, want)
		}
	}
}

func TestAnInterceptorThatCannotBeCarriedOverIsNamedWithItsLine(t *testing.T) {
	for interceptor, want := range map[string][2]string{
		"org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder": {":1:", "parse, set and filter"},
		"com.example.Mine$Builder":                           {":1:", "docs/plugins.md"},
		"regex_filter\nregex=(?<=a)b":                        {":2:", "lookbehind"},
		"search_replace\nsearchPattern=a\nreplaceString=$1":  {":3:", "no group 1"},
		"search_replace\nsearchPattern=a\nreplaceString=US$": {":3:", "without a group"},
		"search_replace\nsearchPattern=a\ncharset=GBK":       {":3:", "UTF-8"},
		"regex_extractor\nregex=(a)":                         {":1:", "serializers: it is missing"},
		icptMillis + "xxxx-ww":                               {":6:", "ww is not carried over"},
		icptMillis + "yyyy-MM-dd hh:mm":                      {":6:", "twelve-hour"},
	} {
		if _, err := icptImport(interceptor); err == nil || !strings.Contains(err.Error(), "f.conf"+want[0]) || !strings.Contains(err.Error(), want[1]) {
			t.Errorf("%s: got %v, want %q", interceptor, err, want)
		}
	}
}

func TestADatePatternWithNoYearGetsAWarning(t *testing.T) {
	for _, pattern := range []string{"MM-dd", "MM-dd '%y'"} {
		imported, err := icptImport(icptMillis + pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := config.Problems(imported.File.Warnings).Error(); !strings.Contains(got, "it has no year") {
			t.Errorf("%s: got %q", pattern, got)
		}
	}
}

func TestAnEventThatSearchReplaceFailsOnDoesNotGoOn(t *testing.T) {
	imported, err := icptImport("search_replace\nsearchPattern=secret")
	if err != nil {
		t.Fatal(err)
	}
	chain := imported.File.Agent.Sources[0].Processors
	if got := chain[len(chain)-1].OnError; got != config.DeadLetter {
		t.Errorf("on_error is %s", got)
	}
}
