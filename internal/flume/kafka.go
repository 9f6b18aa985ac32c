package flume

func kafkaSources() []kind[sourceFunc] { return nil }

func kafkaChannels() []kind[channelFunc] { return nil }

func kafkaSinks() []kind[sinkFunc] {
	return []kind[sinkFunc]{{class: "org.apache.flume.sink.kafka.KafkaSink", translate: kafkaSink}}
}

func kafkaSink(s section) *mapping {
	settings := s.component("kafka").set("topic", s.get("kafka.topic", "topic").or("default-flume-topic")).set("headers", []string{})
	settings.under("kafka").set("brokers", s.need("kafka.bootstrap.servers", "brokerList"))
	return settings
}
