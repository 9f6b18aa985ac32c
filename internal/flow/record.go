package flow

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A shuffle record has no key. Its value is the version, the kind, four bytes of the layout's hash, and then:
//
//	events: as event.Batch.AppendEvents writes them
//	mark:   varints for partition, seen, bound and idle; then the topic
//	flush:  nothing
const (
	recordVersion = 1
	recordHeader  = 6

	eventsRecord = 'e'
	markRecord   = 'm'
	flushRecord  = 'f'
)

var (
	errOtherLayout = errors.New("it was written by a runner whose file has other settings for this bolt: " +
		"stop all runners, and run `millrace state drop` for the bolt")
	errForeign = errors.New("it is not a record of Millrace's shuffle: nothing else may write to this topic")
)

func (s *Shuffle) beginRecord(kind byte, room int) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, recordHeader+room), recordVersion, kind), s.layout)
}

// FlushRecord returns the record that gives the bolt its final ticks.
func (s *Shuffle) FlushRecord() []byte { return s.beginRecord(flushRecord, 0) }

func (s *Shuffle) cutHeader(value []byte) (kind byte, rest []byte, err error) {
	switch {
	case len(value) < recordHeader:
		return 0, nil, errForeign
	case value[0] != recordVersion:
		return 0, nil, fmt.Errorf("it is in format %d, and this release reads format %d: run a newer Millrace, and let nothing else write to this topic", value[0], recordVersion)
	case binary.BigEndian.Uint32(value[2:]) != s.layout:
		return 0, nil, errOtherLayout
	}
	return value[1], value[recordHeader:], nil
}

func (s *Shuffle) markRecord(from Partition, m mark) []byte {
	value := s.beginRecord(markRecord, 4*binary.MaxVarintLen64+len(from.Topic))
	for _, n := range []int64{int64(from.ID), m.seen, m.bound, m.idle} {
		value = binary.AppendVarint(value, n)
	}
	return append(value, from.Topic...)
}

func readMark(p []byte) (from Partition, m mark, err error) {
	var id int64
	for _, n := range []*int64{&id, &m.seen, &m.bound, &m.idle} {
		var length int
		if *n, length = binary.Varint(p); length <= 0 {
			return from, m, errForeign
		}
		p = p[length:]
	}
	return Partition{Topic: string(p), ID: int32(id)}, m, nil
}
