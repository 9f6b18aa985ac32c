package consumer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/internal/kafka/format"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// encodeBatch has another client encode a batch at offset 100 and time 5,000. Snappy is framed as Java does it.
func encodeBatch(attributes int16, records ...kmsg.Record) []byte {
	b := kmsg.RecordBatch{FirstOffset: 100, Magic: 2, Attributes: attributes, FirstTimestamp: 5000, MaxTimestamp: 9000, NumRecords: int32(len(records))}
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records, b.LastOffsetDelta = r.AppendTo(b.Records), r.OffsetDelta
	}
	if attributes&format.CodecBits == int16(sarama.CompressionSnappy) {
		b.Records = xerial.Encode(nil, b.Records)
	}
	return seal(b.AppendTo(nil))
}

func seal(b []byte) []byte {
	binary.BigEndian.PutUint32(b[format.LengthAt:], uint32(len(b)-format.LengthEnd))
	binary.BigEndian.PutUint32(b[format.ChecksumAt:], crc32.Checksum(b[format.AttributesAt:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

func TestRecordsAreUnpackedAsTheyWereEncoded(t *testing.T) {
	var u unpacker
	data := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just(bytes.Repeat([]byte("long"), 20_000)), rapid.SliceOf(rapid.Byte()))
	rapid.Check(t, func(t *rapid.T) {
		want := make([]kmsg.Record, rapid.IntRange(0, 5).Draw(t, "records"))
		for i := range want {
			want[i] = kmsg.Record{
				OffsetDelta: int32(3 * i), TimestampDelta64: rapid.Int64Range(-5000, 1<<40).Draw(t, "delta"),
				Key: data.Draw(t, "key"), Value: data.Draw(t, "value"),
				Headers: slices.Repeat([]kmsg.Header{{Key: "h", Value: data.Draw(t, "header")}}, rapid.IntRange(0, 2).Draw(t, "headers")),
			}
		}
		attributes := rapid.SampledFrom([]int16{0, format.AppendTimeBit, int16(sarama.CompressionSnappy)}).Draw(t, "attributes")
		got, err := u.unpack(encodeBatch(attributes, want...))
		if err != nil || len(got) != len(want) {
			t.Fatalf("got %d records of %d: %v", len(got), len(want), err)
		}
		same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
		for i, w := range want {
			at := 5000 + w.TimestampDelta64
			if attributes == format.AppendTimeBit {
				at = 9000
			}
			r, headers := got[i], cursor{data: got[i].headers}
			if r.offset != int64(100+3*i) || r.time != at || !same(r.key, w.Key) || !same(r.value, w.Value) || headers.varint() != int64(len(w.Headers)) {
				t.Fatalf("record %d is %v, want %v", i, r, w)
			}
		}
	})
}

func TestEveryCodecIsRead(t *testing.T) {
	t.Parallel()
	c := kt.Embed(t, 1)
	topic := c.Topic(1)
	var want, got []string
	for i, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		peer := c.Peer(kgo.ProducerBatchCompression(codec))
		for _, size := range []int{300_000, 100} { // so that each decompressor is used again
			lines := []string{fmt.Sprint(i, strings.Repeat("x", size)), fmt.Sprint(i, size)}
			c.Produce(peer, kt.Records(topic, 0, lines)...)
			want = append(want, lines...)
		}
	}
	kt.Check(t, Scan(t.Context(), c.Client(), topic, func(value []byte) error {
		got = append(got, string(value))
		return nil
	}))
	kt.SameLines(t, got, want)
}

func TestABatchThatIsCutOffIsLeftForTheNextFetch(t *testing.T) {
	first, second := encodeBatch(0, kmsg.Record{}), encodeBatch(0, kmsg.Record{OffsetDelta: 1})
	for n := range second {
		batches, next, err := committedBatches(slices.Concat(first, second[:n]), nil, 100)
		if len(batches) != 1 || next != 101 || err != nil {
			t.Fatalf("with %d bytes of the second: %d batches, then offset %d: %v", n, len(batches), next, err)
		}
	}
}

func TestADamagedBatchIsFetchedAgain(t *testing.T) {
	whole := func() []byte { return encodeBatch(0, kmsg.Record{Value: []byte("damaged")}) }
	for name, damaged := range map[string][]byte{
		"checksum": bytes.Replace(whole(), []byte("damaged"), []byte("DAMAGED"), 1),
		"lengths":  seal(append(whole(), 0)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kt.Embed(t, 1)
			r, want := &rig{Cluster: c.Cluster, t: t, group: "g", topic: c.Topic(1)}, kt.Lines(0, 3)
			r.Write(r.topic, 0, want)
			binary.BigEndian.PutUint64(damaged, 0)
			c.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
				resp := req.ResponseKind().(*kmsg.FetchResponse)
				resp.Topics = []kmsg.FetchResponseTopic{{Topic: r.topic, Partitions: []kmsg.FetchResponseTopicPartition{
					{HighWatermark: 3, LastStableOffset: 3, RecordBatches: damaged},
				}}}
				return resp, nil, true
			})
			kt.SameLines(t, r.readOnce("earliest").lines(), want)
		})
	}
}

func TestMessagesOfAnOldFormatAreNotRetried(t *testing.T) {
	_, _, err := committedBatches((&kmsg.MessageV1{Magic: 1}).AppendTo(nil), nil, 0)
	if err == nil || errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func encodeResponse(version int16, records ...[]byte) []byte {
	topic := kmsg.FetchResponseTopic{Topic: "t"}
	for id, data := range records {
		topic.Partitions = append(topic.Partitions, kmsg.FetchResponseTopicPartition{
			Partition: int32(id), HighWatermark: 7, RecordBatches: data,
			AbortedTransactions: make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, id),
		})
	}
	body := (&kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{topic}}).AppendTo([]byte("corr"))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// tapped sends a request with each key, and returns what sarama would read.
func tapped(t *tap, version int16, answers []byte, keys ...byte) (read []byte, err error) {
	t.records, t.socket = map[partition][]byte{}, struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(answers), io.Discard}
	for _, key := range keys {
		_, _ = t.Write([]byte{0, 0, 0, 4, 0, key, 0, byte(version)})
		size := make([]byte, 4)
		if _, err := io.ReadFull(t, size); err != nil {
			return nil, err
		}
		body, err := io.ReadAll(io.LimitReader(t, int64(binary.BigEndian.Uint32(size))))
		if err != nil {
			return nil, err
		}
		read = slices.Concat(read, size, body)
	}
	return read, nil
}

func TestSaramaGetsAllButTheRecordsInEveryVersion(t *testing.T) {
	login, empty := []byte("\x00\x00\x00\x05login"), []byte{}
	for version := int16(4); version <= 11; version++ {
		var tp tap
		answers := slices.Concat(login, encodeResponse(version, []byte("first"), nil, []byte("third")))
		got, err := tapped(&tp, version, answers, byte(kmsg.SASLAuthenticate), byte(kmsg.Fetch))
		if want := slices.Concat(login, encodeResponse(version, empty, empty, empty)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("version %d: got %q, want %q: %v", version, got, want, err)
		}
		for id, want := range []string{"first", "", "third"} {
			if got := tp.records[partition{Topic: "t", ID: int32(id)}]; string(got) != want {
				t.Errorf("version %d, partition %d: got %q, want %q", version, id, got, want)
			}
		}
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(encodeResponse(11, encodeBatch(0, kmsg.Record{}), nil)[4:], int16(11))
	f.Fuzz(func(t *testing.T, response []byte, version int16) {
		tp := tap{records: map[partition][]byte{}, response: response, version: version}
		if tp.split() != nil {
			return
		}
		if tp.rest.Len() > 4+len(response) {
			t.Fatal("the response has grown")
		}
		for _, data := range tp.records {
			if _, next, _ := committedBatches(data, nil, 50); next < 50 {
				t.Fatalf("went back to offset %d", next)
			}
		}
	})
}

func FuzzRecords(f *testing.F) {
	r := kmsg.Record{Key: []byte("k"), Value: []byte("value"), Headers: []kmsg.Header{{Key: "host", Value: []byte("a")}}}
	f.Add(encodeBatch(0, r, r))
	f.Add(encodeBatch(int16(sarama.CompressionSnappy), r, kmsg.Record{}))
	f.Add(encodeBatch(format.ControlBit, kmsg.Record{Key: make([]byte, 4)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < format.RecordsAt {
			return
		}
		batches, _, _ := committedBatches(seal(slices.Clone(data)), nil, 0)
		for _, b := range batches {
			records, err := new(unpacker).unpack(b)
			if err == nil && int64(len(records)) != max(b.int32At(format.CountAt), 0) {
				t.Fatalf("got %d records, and the batch states %d", len(records), b.int32At(format.CountAt))
			}
			if slices.ContainsFunc(records, func(r record) bool { return !validHeaders(r.headers) }) {
				t.Fatal("a record has broken headers")
			}
		}
	})
}

func TestADamagedPartitionIsReportedBesideAHealthyOne(t *testing.T) {
	t.Parallel()
	c := kt.Embed(t, 1)
	r := &rig{Cluster: c.Cluster, t: t, group: "g", topic: c.Topic(2)}
	r.Write(r.topic, 0, kt.Lines(0, 2))
	good, bad := encodeBatch(0, kmsg.Record{Value: []byte("good")}), encodeBatch(0, kmsg.Record{Value: []byte("damaged")})
	binary.BigEndian.PutUint64(good, 0)
	binary.BigEndian.PutUint64(bad, 1)
	batches := slices.Concat(good, bytes.Replace(bad, []byte("damaged"), []byte("DAMAGED"), 1))
	var mended atomic.Bool
	c.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: r.topic, Partitions: []kmsg.FetchResponseTopicPartition{
			{HighWatermark: 2, LastStableOffset: 2, RecordBatches: batches}, {Partition: 1},
		}}}
		return resp, nil, !mended.Load()
	})
	m := r.join(&reader{})
	m.awaitLog("its checksum is wrong")
	m.awaitLines([]string{"good"})
	mended.Store(true)
	m.awaitLines(append([]string{"good"}, kt.Lines(1, 2)...))
	kt.Eventually(t, "the end of the trouble", func() bool { return len(m.monitor.Troubles()) == 0 })
}
