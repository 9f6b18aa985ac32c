package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const fetchFloorCommand = "fetch-floor"

func setUpFetchFloor(context.Context, *options) (launcher, error) {
	self, err := os.Executable()
	return func(j job) ([]string, error) {
		return []string{self, fetchFloorCommand, j.Brokers, j.Input, strconv.FormatInt(j.Lines, 10)}, nil
	}, err
}

// fetchFloor does what no topology can avoid: it fetches a topic and decompresses it. It looks at no record, and shares
// no code with the consumer that it is compared with. It fails unless the batches' headers add up to so many records.
func fetchFloor(ctx context.Context, args []string) (err error) {
	if len(args) != 3 {
		return fmt.Errorf("%w: %s takes brokers, a topic and its number of records", errUsage, fetchFloorCommand)
	}
	kafka, err := connect(args[0])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kafka.close(ctx)) }()
	f := bareFetcher{topic: args[1]}
	for partition := range int32(partitions) {
		if err := f.readPartition(kafka.client, partition); err != nil {
			return fmt.Errorf("read %s/%d: %w", f.topic, partition, err)
		}
	}
	if strconv.FormatInt(f.records, 10) != args[2] {
		return fmt.Errorf("the topic holds %d records for %s lines", f.records, args[2])
	}
	return nil
}

// A bareFetcher uses the same two buffers for every fetch, which sarama cannot.
type bareFetcher struct {
	topic       string
	wire, plain []byte
	records     int64
}

func (f *bareFetcher) readPartition(client sarama.Client, partition int32) error {
	end, err := client.GetOffset(f.topic, partition, sarama.OffsetNewest)
	if err != nil {
		return err
	}
	leader, err := client.Leader(f.topic, partition)
	if err != nil {
		return err
	}
	conn, err := net.DialTimeout("tcp", leader.Addr(), patience)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for offset := int64(0); offset < end; {
		batches, err := f.fetch(conn, partition, offset)
		if err != nil {
			return err
		}
		next, err := f.decompress(batches)
		if err != nil {
			return err
		} else if next <= offset {
			return fmt.Errorf("the broker sent nothing from offset %d", offset)
		}
		offset = next
	}
	return nil
}

// fetch returns record batches that are valid until the next call.
func (f *bareFetcher) fetch(conn net.Conn, partition int32, offset int64) ([]byte, error) {
	const version = 11 // the last whose response's header is only a correlation id
	want := kmsg.NewFetchRequestTopicPartition()
	want.Partition, want.FetchOffset, want.PartitionMaxBytes = partition, offset, mebibyte
	request := kmsg.NewPtrFetchRequest()
	request.Version = version
	request.Topics = []kmsg.FetchRequestTopic{{Topic: f.topic, Partitions: []kmsg.FetchRequestTopicPartition{want}}}
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)); err != nil {
		return nil, err
	}

	var header [8]byte // the size, and the correlation id that it includes
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(header[:])) - 4
	if size < 0 || size > 64*mebibyte {
		return nil, fmt.Errorf("the broker's answer has an impossible size of %d bytes", size)
	}
	f.wire = slices.Grow(f.wire[:0], size)[:size]
	if _, err := io.ReadFull(conn, f.wire); err != nil {
		return nil, err
	}
	response := kmsg.FetchResponse{Version: version}
	if err := response.ReadFrom(f.wire); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, sarama.ErrIncompleteResponse
	}
	got := response.Topics[0].Partitions[0]
	if got.ErrorCode != 0 {
		return nil, sarama.KError(got.ErrorCode)
	}
	return got.RecordBatches, nil
}

// decompress returns the offset after the last whole batch. A fetch may end with a part of one.
func (f *bareFetcher) decompress(batches []byte) (next int64, err error) {
	const uncounted = 12 // the bytes of a batch that its length leaves out
	var batch kmsg.RecordBatch
	for batch.ReadFrom(batches) == nil {
		if f.plain, err = xerial.DecodeInto(f.plain[:0], batch.Records); err != nil {
			return 0, fmt.Errorf("the batch at offset %d is not snappy: %w", batch.FirstOffset, err)
		}
		f.records += int64(batch.NumRecords)
		next = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		batches = batches[uncounted+batch.Length:]
	}
	return next, nil
}
