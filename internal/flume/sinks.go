package flume

import (
	"fmt"
	"strings"
)

type sinkFunc func(section) *mapping

func otherSinks() []kind[sinkFunc] {
	const (
		pkg = "org.apache.flume.sink."
		// A file with a refused sink cannot be imported either.
		standIn = "make its type null, import the file, and in the YAML use "
		files   = standIn + "the table sink (Parquet) or the file sink"
		search  = standIn + "the http sink, or write to Kafka and index from there"
		hop     = "let the agents meet in a Kafka channel, or " + standIn + "the http sink and source"
		hbase   = "write to Kafka and load HBase from there, or use the table sink"
	)
	return []kind[sinkFunc]{
		{alias: "file_roll", class: pkg + "RollingFileSink", translate: fileRollSink},
		{alias: "logger", class: pkg + "LoggerSink", translate: loggerSink},
		{alias: "null", class: pkg + "NullSink", translate: nullSink},
		{alias: "hdfs", class: pkg + "hdfs.HDFSEventSink", instead: files},
		{alias: "hive", class: pkg + "hive.HiveSink", instead: files},
		{class: pkg + "kite.DatasetSink", instead: files},
		{class: pkg + "kudu.KuduSink", instead: files},
		{alias: "hbase", class: pkg + "hbase.HBaseSink", instead: hbase},
		{alias: "hbase2", class: pkg + "hbase2.HBase2Sink", instead: hbase},
		{alias: "asynchbase", class: pkg + "hbase.AsyncHBaseSink", instead: hbase},
		{alias: "avro", class: pkg + "AvroSink", instead: hop},
		{alias: "thrift", class: pkg + "ThriftSink", instead: hop},
		{alias: "irc", class: pkg + "irc.IRCSink", instead: standIn + "the http sink with a chat's webhook"},
		{alias: "http", class: pkg + "http.HttpSink", instead: standIn + "Millrace's http sink, which batches and retries in its own way"},
		{alias: "elasticsearch", class: pkg + "elasticsearch.ElasticSearchSink", instead: search},
		{alias: "morphline_solr", class: pkg + "solr.morphline.MorphlineSolrSink", instead: search},
		{class: pkg + "solr.morphline.MorphlineSink", instead: search},
	}
}

func fileRollSink(s section) *mapping {
	folder, name := s.need("sink.directory").absolute(), s.get("sink.pathManager.prefix").text+legalName(s.name)
	if extension := s.get("sink.pathManager.extension").text; extension != "" {
		name += "." + extension
	}
	if strings.HasSuffix(name, ".gz") || strings.HasSuffix(name, ".zst") {
		s.refuse("sink.pathManager.extension", "Millrace would compress a file with this ending, and Flume does not: choose another")
	}
	settings := s.component("file").set("path", folder.with(strings.ReplaceAll(folder.text+"/"+name, "%", "%%")))
	if seconds := s.number("sink.rollInterval", 30); seconds > 0 {
		settings.set("roll_every", fmt.Sprint(seconds, "s"))
	}
	if v := s.get("sink.serializer").or("text"); !strings.EqualFold(v.text, "text") && v.text != "org.apache.flume.serialization.BodyTextEventSerializer$Builder" {
		s.refuse("sink.serializer", "only TEXT is carried over: remove this key, and set millrace.encoding = json to keep the headers")
	}
	if !s.flag("sink.serializer.appendNewline", true) {
		s.refuse("sink.serializer.appendNewline", "each event is followed by a newline here: remove this key")
	}
	if strings.Contains(s.get("sink.pathManager").text, ".") {
		s.refuse("sink.pathManager", "Millrace cannot run a Java class: remove this key, and give a template in millrace.path")
	}
	s.warn("sink.directory", "the files have other names than Flume's: %s is written, and gets the time in its name when it is rolled", name)
	s.tuning("sink.batchSize")
	return settings
}

func loggerSink(s section) *mapping {
	s.showsHeaders = true
	s.tuning("maxBytesToLog")
	s.warn("type", "each event is printed whole on standard output, as JSON, and not in the log")
	return s.component("stdout").set("encoding", "json")
}

func nullSink(s section) *mapping {
	s.tuning("batchSize", "logEveryNEvents")
	return s.component("discard")
}
