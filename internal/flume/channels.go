package flume

import "fmt"

// A channelFunc adds a channel to the YAML, and sets its in and out.
type channelFunc func(*channel)

// Flume counts a channel's events, and Millrace its bytes.
const (
	bytesPerEvent = 1 << 10
	memoryDefault = 4 << 20
	diskDefault   = 1 << 30
	maxCapacity   = 1 << 32
)

func (c *channel) translate() {
	translate, found := choose(c.section, append(kafkaChannels(), []kind[channelFunc]{
		{alias: "memory", class: "org.apache.flume.channel.MemoryChannel", translate: memoryChannel},
		{alias: "file", class: "org.apache.flume.channel.file.FileChannel", translate: fileChannel},
		{alias: "spillablememory", class: "org.apache.flume.channel.SpillableMemoryChannel", translate: spillableChannel},
		{alias: "jdbc", class: "org.apache.flume.channel.jdbc.JdbcChannel", instead: "a file channel is as durable"},
	}...), "", "use a memory or a file channel")
	if found {
		translate(c)
	}
}

// keep adds a channel that holds the events itself.
func (c *channel) keep(settings *mapping) {
	switch c.addOwn(settings); {
	case c.fed && !c.drained:
		c.refuse("type", "no sink drains this channel, so it would fill and stop its sources: give it a sink, such as one of type null")
	case !c.fed:
		c.warn("type", "no source feeds this channel, so it is left out with its sinks")
	default:
		c.in = c.add(c.channels, c.name, settings)
		c.out = c.in
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%dMiB", (bytes+1<<20-1)>>20) }

func (s section) capacity(key string, fallback int64) int64 {
	return min(s.number(key, fallback), maxCapacity) * bytesPerEvent
}

func memoryChannel(c *channel) { c.keep(inMemory(c.section, "capacity", 100)) }

func inMemory(s section, key string, fallback int64) *mapping {
	size := min(s.capacity(key, fallback), 256<<20)
	if bytes := s.number("byteCapacity", 0); bytes > 0 {
		size = min(s.capacity(key, fallback), bytes)
	}
	s.tuning("transactionCapacity", "keep-alive", "byteCapacityBufferPercentage")
	settings := s.component("memory")
	if size > memoryDefault {
		settings.set("max_size", mebibytes(size))
	}
	return settings
}

func fileChannel(c *channel) { c.keep(onDisk(c.section, c.capacity("capacity", 1_000_000))) }

func onDisk(s section, size int64) *mapping {
	settings := s.component("disk")
	if size > diskDefault {
		settings.set("max_size", mebibytes(size))
	}
	if s.get("minimumRequiredSpace").set {
		settings.set("min_free", mebibytes(min(max(s.number("minimumRequiredSpace", 0), 0), 1<<50)))
	}
	if keys := s.keys("encryption."); len(keys) > 0 {
		s.refuse("encryption."+keys[0], "a disk channel is not encrypted: put data_dir on an encrypted file system, and remove these keys")
		s.sub("encryption").skip()
	}
	s.get("dataDirs")
	s.warn("dataDirs", "events that wait in Flume's files are not taken over, so let Flume drain this channel first; here it is kept under data_dir (set millrace.data_dir on the agent)")
	s.tuning("checkpointDir", "backupCheckpointDir", "useDualCheckpoints", "compressBackupCheckpoint", "checkpointInterval", "checkpointOnClose",
		"transactionCapacity", "keep-alive", "maxFileSize", "use-fast-replay", "use-log-replay-v1", "fsyncPerTransaction", "fsyncInterval")
	return settings
}

// spillableChannel is all on disk, which is fast enough and outlives a crash.
func spillableChannel(c *channel) {
	defer c.tuning("memoryCapacity", "overflowTimeout", "overflowDeactivationThreshold", "byteCapacity", "byteCapacityBufferPercentage", "avgEventSize",
		"checkpointDir", "dataDirs")
	if size := c.capacity("overflowCapacity", 100_000_000); size > 0 {
		c.keep(onDisk(c.section, size))
	} else {
		c.keep(inMemory(c.section, "memoryCapacity", 10_000))
	}
}
