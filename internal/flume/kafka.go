package flume

import (
	"regexp"
	"slices"
	"strings"
)

func kafkaSources() []kind[sourceFunc] {
	return []kind[sourceFunc]{{class: "org.apache.flume.source.kafka.KafkaSource", translate: kafkaSource}}
}

func kafkaChannels() []kind[channelFunc] {
	return []kind[channelFunc]{{class: "org.apache.flume.channel.kafka.KafkaChannel", translate: kafkaChannel}}
}

func kafkaSinks() []kind[sinkFunc] {
	return []kind[sinkFunc]{{class: "org.apache.flume.sink.kafka.KafkaSink", translate: kafkaSink}}
}

func kafkaSink(s section) *mapping {
	settings := kafkaWriter(s, s.get("kafka.topic", "topic").or("default-flume-topic"), s.flag("useFlumeEventFormat", false))
	if header := s.get("topicHeader").or("topic"); s.flag("allowTopicOverride", true) {
		topicTemplate(s, settings)
		settings.set("topic_field", header.asField())
	} else if strings.Contains(settings.get("topic").(value).text, "%") {
		s.refuse("allowTopicOverride", "without it Flume does not fill in the topic's escapes, and %% is not legal in a topic: remove this key, or the escapes")
	}
	if header := s.get("timestampHeader"); header.set {
		settings.set("timestamp_field", header.asField())
	}
	for _, name := range s.keys("header.") {
		settings.under("headers_as").set(field(name), s.get("header."+name))
	}
	s.tuning("flumeBatchSize", "batchSize", "requiredAcks")
	return settings
}

// kafkaWriter has what the sink and the channel share.
func kafkaWriter(s section, topic value, wrapped bool) *mapping {
	settings := s.component("kafka").set("kafka", kafkaCluster(s, "kafka.producer.", s.need("kafka.bootstrap.servers", "brokerList")))
	settings.set("topic", topic).set("key_field", "key").set("partitioning", "spread").set("headers", []string{})
	settings.set("compression", s.get("kafka.producer.compression.type").or("none"))
	if wrapped {
		settings.set("encoding", "flume")
		s.showsHeaders = true
	}
	if s.get("defaultPartitionId").set {
		settings.set("partition", s.number("defaultPartitionId", 0))
	}
	if header := s.get("partitionIdHeader"); header.set {
		settings.set("partition_field", header.asField())
	}
	if s.flag("kafka.producer.partitioner.ignore.keys", false) {
		s.refuse("kafka.producer.partitioner.ignore.keys", "a key always chooses the partition here: remove this key, or use partitionIdHeader")
	}
	s.largestRecord = max(s.largestRecord, s.number("kafka.producer.max.request.size", 0))
	s.tuning("kafka.producer.")
	return settings
}

var flumeEscape = regexp.MustCompile(`%(\w|%)|%\{[\w.-]+\}|%\[\w+\]`)

// topicTemplate rewrites the escapes in a sink's topic.
func topicTemplate(s section, settings *mapping) {
	topic, key := settings.get("topic").(value), "kafka.topic"
	if s.properties[s.prefix+key] == nil {
		key = "topic"
	}
	settings.set("topic", topic.with(flumeEscape.ReplaceAllStringFunc(topic.text, func(escape string) string {
		switch c := escape[1]; {
		case c == '{':
			return "%{" + field(escape[2:len(escape)-1]) + ":-}"
		case c == '[':
			s.refuse(key, "%s is not carried over: write ${env:HOSTNAME}, or add a host interceptor and write %%{host}", escape)
		case c == 't':
			return "%{timestamp}"
		case strings.IndexByte("aAbBdHIjmMpsSyYz", c) >= 0:
			settings.set("date_field", "timestamp").set("timezone", "Local")
		default:
			s.refuse(key, "%s is not carried over: the date escapes are %%Y, %%y, %%m, %%d, %%j, %%H, %%I, %%M, %%S, %%s, %%t, %%a, %%A, %%b, %%B, %%p and %%z", escape)
		}
		return escape
	})))
}

func kafkaSource(s section) []source {
	brokers := s.get("kafka.bootstrap.servers")
	if !brokers.set && s.get("zookeeperConnect").set {
		s.refuse("zookeeperConnect", "Millrace does not ask ZooKeeper for the brokers: list them in kafka.bootstrap.servers")
	} else if !brokers.set {
		s.need("kafka.bootstrap.servers")
	}
	r := newKafkaReader(s, brokers, "latest", s.flag("useFlumeEventFormat", false))
	if pattern := s.get("kafka.topics.regex"); pattern.set {
		pattern, _ = javaNamePattern(s, "kafka.topics.regex", pattern)
		r.set("pattern", pattern)
		for _, key := range []string{"kafka.topics", "topic"} {
			if s.get(key).set {
				s.warn(key, "it has no effect beside kafka.topics.regex")
			}
		}
	} else {
		v := s.need("kafka.topics", "topic")
		topics := strings.Fields(strings.ReplaceAll(v.text, ",", " "))
		r.set("topics", list{v, slices.Compact(slices.Sorted(slices.Values(topics)))})
	}
	r.under("record_fields").set("timestamp", "timestamp")
	for _, name := range s.keys("header.") {
		r.override(name, "header."+s.get("header."+name).text)
	}
	if header := s.get("topicHeader").or("topic").text; s.flag("setTopicHeader", true) {
		r.under("record_fields").set(header, "topic")
		warnOfLoop(s, header)
	}
	r.under("record_fields").set("partition", "partition").set("offset", "offset")
	r.override("key", "key")
	s.tuning("batchSize", "batchDurationMillis", "backoffSleepIncrement", "maxBackoffSleep")
	return []source{r.source}
}

// A kafkaReader has what the source and the channel share.
type kafkaReader struct {
	source
	section section
	wrapped bool
}

func newKafkaReader(s section, brokers value, start string, wrapped bool) *kafkaReader {
	settings := s.component("kafka").set("kafka", kafkaCluster(s, "kafka.consumer.", brokers))
	reset := s.get("kafka.consumer.auto.offset.reset").or(start)
	settings.set("group", s.get("kafka.consumer.group.id", "groupId").or("flume")).set("start", reset.with(strings.ToLower(reset.text)))
	if migrates := s.flag("migrateZookeeperOffsets", true); s.get("zookeeperConnect").set && migrates && brokers.set {
		s.warn("zookeeperConnect", "offsets are not taken from ZooKeeper: Flume 1.7 or later moves them to Kafka when it first runs")
	}
	if key := "kafka.consumer.isolation.level"; s.get(key).text == "read_uncommitted" {
		s.warn(key, "only committed records are read")
	}
	s.tuning("kafka.consumer.")
	r := &kafkaReader{source{mapping: settings}, s, wrapped}
	if wrapped {
		r.processors = []*mapping{s.component("unwrap").set("format", "flume")}
	}
	return r
}

// override gives events a header that wins over one of that name inside a wrapped event, or from the record's place.
func (r *kafkaReader) override(header, part string) {
	taken := slices.Contains([]string{"timestamp", "topic", "partition", "offset"}, header) || r.under("record_fields").get(header) != nil
	if !r.wrapped && !taken {
		r.under("record_fields").set(header, part)
		return
	}
	last := len(r.processors) - 1
	if last < 0 || r.processors[last].get("rename") == nil {
		r.processors, last = append(r.processors, r.section.component("select")), last+1
	}
	aside := "kafka_" + header
	r.under("record_fields").set(aside, part)
	r.processors[last].under("rename").set(field(aside), field(header))
}

// warnOfLoop looks for a sink that the source's topic header would steer.
func warnOfLoop(s section, header string) {
	for _, key := range s.keys("interceptors.") {
		if s.properties[s.prefix+"interceptors."+key].value == header {
			return // it is probably replaced or removed
		}
	}
	for _, e := range s.sinks.entries {
		sink := e.value.(*mapping)
		by, _ := sink.get("topic_field").(value)
		if channel, _ := sink.get("channel").(string); by.text == field(header) && slices.Contains(s.get("channels").words(), channel) {
			s.warn("setTopicHeader", "as in Flume, the header %s sends each event of the sink %s to the topic that it came from, which on one cluster is a loop: set this to false", header, e.key)
		}
	}
}

// kafkaChannel is a sink that writes the topic, if it has sources, and a source that reads it, if it has sinks.
// The channels between are in memory, so an event is confirmed only by Kafka or by the sinks.
func kafkaChannel(c *channel) {
	topic, wrapped := c.get("kafka.topic", "topic").or("flume-channel"), c.flag("parseAsFlumeEvent", true)
	if c.fed {
		writer := kafkaWriter(c.section, topic, wrapped)
		c.addOwn(writer)
		c.in = c.add(c.channels, c.name+"-in", c.component("memory"))
		c.add(c.translation.sinks, c.name+"-write", writer.set("channel", c.in))
	}
	if c.drained {
		start := "earliest"
		if !c.flag("readSmallestOffset", true) {
			start = "latest"
		}
		r := newKafkaReader(c.section, c.need("kafka.bootstrap.servers", "brokerList"), start, wrapped)
		r.set("topics", list{topic, []string{topic.text}}).set("anonymous", true)
		r.override("key", "key")
		own := len(r.entries)
		if c.addOwn(r.mapping); c.fed {
			r.entries = r.entries[:own] // all but those under kafka are the writer's
		}
		c.out = c.add(c.channels, c.name, c.component("memory"))
		r.set("channels", []string{c.out})
		c.addTranslated(c.name+"-read", r.source, nil)
	}
	if !c.fed && !c.drained {
		c.warn("type", "no source or sink names this channel, so it is left out")
		c.skip()
	}
	c.tuning("kafka.pollTimeout", "kafka.producer.", "kafka.consumer.", "groupId", "readSmallestOffset", "zookeeperConnect", "migrateZookeeperOffsets",
		"defaultPartitionId", "partitionIdHeader")
}
