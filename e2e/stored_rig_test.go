package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// storedCopy fills a folder with a sample of what version 1 of the stored formats looks like. The real binaries
// wrote the samples, on a host web-1 under /srv. None is ever edited: docs/compatibility.md says why.
func storedCopy(f *folder, sample string) *folder {
	f.t.Helper()
	must(f.t, os.CopyFS(f.dir, os.DirFS(filepath.Join("testdata", "v1", sample))))
	return f
}

// storedLog gives app.log the size and the time that its position has. A copy has another inode, and so short a
// file is known again only by these, which Git does not keep.
func storedLog(f *folder, size, modified int64) {
	f.t.Helper()
	must(f.t, os.Truncate(f.path("app.log"), size))
	must(f.t, os.Chtimes(f.path("app.log"), time.Time{}, time.Unix(0, modified)))
}

// storedEdit replaces a text in the copy of a sample.
func storedEdit(f *folder, name, old, text string) {
	f.t.Helper()
	was := f.read(name)
	if !strings.Contains(was, old) {
		f.t.Fatalf("%q is not in %s", old, name)
	}
	f.write(name, strings.Replace(was, old, text, 1))
}

// storedLines reads a file with a JSON object on each line.
func storedLines[T any](f *folder, name string) (all []T) {
	f.t.Helper()
	for line := range bytes.Lines([]byte(f.read(name))) {
		var one T
		must(f.t, json.Unmarshal(line, &one))
		all = append(all, one)
	}
	return all
}

// storedRecords reads files of Kafka records: topic, partition, and key and value in base64.
func storedRecords(f *folder, names ...string) (records []*kgo.Record) {
	f.t.Helper()
	for _, name := range names {
		records = append(records, storedLines[*kgo.Record](f, name)...)
	}
	return records
}

// restore writes records to the partitions that they name.
func (c *cluster) restore(records ...*kgo.Record) {
	c.t.Helper()
	writer := c.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	defer writer.Close()
	must(c.t, writer.ProduceSync(c.t.Context(), records...).FirstErr())
}

type storedOffset struct {
	Topic     string
	Partition int32
	Offset    int64
	Metadata  string
}

// restoreOffset commits an offset for a group that has no members.
func (c *cluster) restoreOffset(group string, o storedOffset) {
	c.t.Helper()
	must(c.t, c.commitOffset(group, o))
}

func (c *cluster) commitOffset(group string, o storedOffset) error {
	p := kmsg.NewOffsetCommitRequestTopicPartition()
	p.Partition, p.Offset, p.Metadata = o.Partition, o.Offset, &o.Metadata
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.Topics = group, []kmsg.OffsetCommitRequestTopic{{Topic: o.Topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{p}}}
	resp, err := req.RequestWith(c.t.Context(), c.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

func (c *cluster) sortedLines(topic string) []string {
	c.t.Helper()
	return slices.Sorted(slices.Values(c.lines(topic)))
}
