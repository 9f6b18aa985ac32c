package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// icptPatterns are tried on each of icptTexts. Each has one group.
var icptPatterns = []string{
	`(.+)`, `(?s)(.+)`, `(?d)(.+)`, `(\w+)$`, `(.*)\Z`, `(\w+)\z`, `(\d+)(?:,|$)`, `(?d)(\w+)$`, `(\s+)`, `(\S+)`, `(\h+)`, `(\H+)`, `(\v+)`, `(\V+)`, `(\R)`,
	`([^\s,]+)`, `([\S&&[^a-f]]+)`, `([a-z&&[^aeiou]]+)`, `([a-c[x-z]]+)`, `([\w&&\D&&[^_]]+)`, `([[:alpha:]]+)`, `([]a]+)`, `([^]a]+)`, `([\w-.]+)`, `([a-]+)`, `([+--]+)`,
	`(\p{Alpha}+)`, `(\P{Alnum}+)`, `(\p{Punct}+)`, `(\p{Space}+)`, `(\p{Upper}\p{Lower}*)`, `(\pL+)`, `(\p{IsHan}+)`, `(\p{IsLu}+)`, `([\p{L}&&[^\p{ASCII}]]+)`,
	`(\e\[\d+m)`, `(\011|\0101)`, `(\u00e9|\x41|\cI)`, `(\uD83D\uDE00)`, `(\x{1F600}.)`, `(\Qa.b[\E+)`, `([\Q^]\E]+)`, `(?i)(error|\u00e9)`, `(?iu)(\u00e9+)`,
	`(?i)([\u00e9a-c]+)`, `(?i)([^a-c\u00e9]+)`, `(?i)([a-z&&[^e]]+)`, `((?i:e)R|(?i)c(?-i)a)`, `(?x) ( \d + \, [ 0-9 ] ) # a list`, `(?<word>[a-z]{2,3}?)`, `(a}|])`,
}

var icptTexts = []string{
	"", "plain words 12,34", "ends with cr\r", "ends 56\r\n", "two\nlines\n", "a\u0085b\u2028", "tab\tvt\vff\f nbsp\u00a0.", "ERROR CAFÉ Café éÉ", "日志 😀! xyz",
	"a.b[[ ^] a-b+c_d.e a}", "\x1b[31mred:alpha", "baac user=ann card 1234-5678 $5", "at 2012-10-18 18:47:57,614 [18/Oct/2012:06:47:57 PM +0800] 20121018T184757",
}

type icptEvent struct {
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// An icptFlow is a source, and unless it has its own wiring, a channel, a sink and a topic of its name.
type icptFlow struct {
	name string
	// interceptors are each a type, and then its properties, one a line.
	interceptors []string
	dropped      int
	wiring       string
}

func icptFlows() []icptFlow {
	const core = "org.apache.flume.interceptor."
	const millis = core + "RegexExtractorInterceptorMillisSerializer"
	var extractors []string
	for i, pattern := range icptPatterns {
		extractors = append(extractors, fmt.Sprintf("regex_extractor\nregex=%s\nserializers=s\nserializers.s.name=p%d", pattern, i))
	}
	replace := func(pattern, with string) string {
		return "search_replace\nsearchPattern=" + pattern + "\nreplaceString=" + with
	}
	return []icptFlow{
		{name: "patterns", interceptors: extractors},
		{name: "stamps", interceptors: []string{
			"timestamp", core + "TimestampInterceptor$Builder\nheaderName=had\npreserveExisting=true", "HOST", "host\nuseIP=false\nhostHeader=host.name",
			core + "HostInterceptor$Builder\nhostHeader=state\npreserveExisting=true", "static", "static\nkey=state\nvalue=no", "static\nkey=time\nvalue=007",
			core + "StaticInterceptor$Builder\nkey=tmp_a\nvalue=true\npreserveExisting=false",
		}},
		{name: "removed", interceptors: []string{
			"static\nkey=a.b", "static\nkey=my_tmp_a", "static\nkey=c", "remove_header\nwithName=had\nfromList=a.b , x\nmatching=tmp_.|stat",
			core + "RemoveHeaderInterceptor$Builder\nfromList=y;c\nfromListSeparator=;",
		}},
		{name: "filtered", dropped: 6, interceptors: []string{"regex_filter\nregex=[a-z\\d]$", core + "RegexFilteringInterceptor$Builder\nregex=words\nexcludeEvents=true", "regex_filter"}},
		// Java would put an empty match between the halves of the emoji.
		{name: "empties", interceptors: []string{replace(`\x{1F600}`, ":)"), replace(`a*`, "-"), replace(`(.*)`, "<$1>")}},
		{name: "ends", interceptors: []string{replace(`(\d)$|(s)`, "[$1$2]"), replace(`$`, "!"), replace(`^(.?)`, "$10")}},
		{name: "chain", interceptors: []string{
			replace(`(?<first>\d{4})-\d{4}`, `${first}-\$x\\$0`), core + "SearchAndReplaceInterceptor$Builder\nsearchPattern=\\e\\[\\d+m\ncharset=utf-8", replace(`\$(\d)`, `\$$1`),
			core + "RegexExtractorInterceptor$Builder\nregex=user=(\\w+) (\\w+) (\\S+)\nserializers=a b\nserializers.a.name=key\nserializers.b.name=had",
			"regex_extractor\nregex=^at (.{23}) \\[(.*)] (.*)\nserializers=a b c\nserializers.a.name=timestamp\nserializers.b.name=b\nserializers.c.name=c" +
				"\nserializers.a.type=" + millis + "\nserializers.a.pattern=yyyy-MM-dd HH:mm:ss,SSS\nserializers.b.type=" + millis + "\nserializers.b.pattern=dd/MMM/yyyy:hh:mm:ss a Z" +
				"\nserializers.c.type=" + millis + "\nserializers.c.pattern=yyyyMMdd'T'HHmmss",
		}},
		{name: "multiplexed", wiring: "channels=cz us audit rest\nselector.type=multiplexing\nselector.header=state\nselector.mapping.CZ=cz\nselector.mapping.US=us cz\n" +
			"selector.optional.US=audit\nselector.optional.DE=audit\nselector.default=rest"},
		{name: "replicated", wiring: "channels=failover balanced spare\nselector.optional=spare"},
	}
}

func icptConf(flows []icptFlow) (conf string, records map[string]int) {
	var text strings.Builder
	put := func(prefix, lines string) {
		for line := range strings.SplitSeq(lines, "\n") {
			text.WriteString("a1." + prefix + strings.ReplaceAll(line, `\`, `\\`) + "\n")
		}
	}
	var sources, channels, sinks []string
	sink := func(name, channel, topic string) {
		sinks = append(sinks, name)
		put("sinks."+name+".", "type=org.apache.flume.sink.kafka.KafkaSink\nkafka.bootstrap.servers=${env:BROKERS}\nuseFlumeEventFormat=true\nchannel="+channel+"\nkafka.topic=${env:T}"+topic)
	}
	records = map[string]int{}
	drained := func(name, settings string, n int) {
		channels, records[name] = append(channels, name), n
		put("channels."+name+".", settings)
		sink("k"+name, name, name)
	}
	all := len(icptTexts)
	for _, flow := range flows {
		sources = append(sources, flow.name)
		prefix := "sources." + flow.name + "."
		put(prefix, "type=http\nbind=127.0.0.1\nport=${env:PORT_"+flow.name+"}")
		if flow.wiring != "" {
			put(prefix, flow.wiring)
			continue
		}
		var names []string
		for i, lines := range flow.interceptors {
			names = append(names, "i"+strconv.Itoa(i))
			put(prefix+"interceptors."+names[i]+".", "type="+lines)
		}
		put(prefix, "channels="+flow.name+"\ninterceptors="+strings.Join(names, " "))
		drained(flow.name, "type=memory", all-flow.dropped)
	}
	// Of the 13 events, 3 each have the states CZ, US and DE, 2 have another, and 2 have none.
	drained("cz", "type=file\ncheckpointDir=${env:DIR}/cz/checkpoint\ndataDirs=${env:DIR}/cz/data\ncapacity=10000", 6)
	drained("us", "type=SPILLABLEMEMORY\ncheckpointDir=${env:DIR}/us/checkpoint\ndataDirs=${env:DIR}/us/data\nmemoryCapacity=1\noverflowCapacity=10000\noverflowTimeout=0", 3)
	drained("audit", "type=memory", 6)
	drained("rest", "type=memory", 7)
	for _, name := range []string{"failover", "balanced", "spare"} {
		drained(name, "type=memory", all)
	}
	sink("standby", "failover", "spare")
	sink("second", "balanced", "balanced")
	put("sinkgroups.f.", "sinks=standby kfailover\nprocessor.type=failover\nprocessor.priority.kfailover=10\nprocessor.priority.standby=5")
	put("sinkgroups.b.", "sinks=kbalanced second\nprocessor.type=load_balance")
	put("", "sinkgroups=f b\nsources="+strings.Join(sources, " ")+"\nchannels="+strings.Join(channels, " ")+"\nsinks="+strings.Join(sinks, " "))
	return text.String(), records
}

func TestInterceptorsSelectorsAndGroupsGiveFlumesRecords(t *testing.T) {
	t.Parallel()
	var events []icptEvent
	for i, body := range icptTexts {
		headers := map[string]string{"had": "before", "tmp_a": "1", "state": []string{"CZ", "US", "DE", "cz", ""}[i%5]}
		if headers["state"] == "" {
			delete(headers, "state")
		}
		events = append(events, icptEvent{headers, body})
	}
	request, err := json.Marshal(events)
	must(t, err)
	flows, start := icptFlows(), time.Now().UnixMilli()
	conf, records := icptConf(flows)
	feed := func(side *flumeSide) {
		for _, flow := range flows {
			side.daemon.await(flow.name+" to take the events", func() bool {
				reply, err := http.Post("http://"+side.address(flow.name), "application/json; charset=UTF-8", bytes.NewReader(request))
				return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
			})
		}
	}
	millis := regexp.MustCompile(`^\d{13}$`)
	tidy := func(r *kgo.Record) {
		headers, body := icptDecode(r.Value)
		if n, _ := strconv.ParseInt(headers["timestamp"], 10, 64); millis.MatchString(headers["timestamp"]) && start <= n && n <= time.Now().UnixMilli() {
			headers["timestamp"] = "now"
		}
		r.Value = fmt.Appendf(nil, "%q %s", headers, body)
	}
	sameAsFlume(t, flumeCase{conf: conf, records: records, feed: feed, tidy: tidy})
}

// icptDecode reads an event in Flume's Avro form, whose headers are in no order.
func icptDecode(data []byte) (headers map[string]string, body string) {
	number := func() int {
		n, size := binary.Varint(data)
		data = data[size:]
		return int(n)
	}
	text := func() string {
		n := number()
		defer func() { data = data[n:] }()
		return string(data[:n])
	}
	headers = map[string]string{}
	for n := number(); n > 0; n = number() {
		for range n {
			name := text()
			headers[name] = text()
		}
	}
	return headers, text()
}
