package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
)

// A changelog record's key starts with its kind, and its value with the version. Numbers are varints.
//
//	'k', the bolt's key:   time of the last Put, event timer, wall timer, the bolt's value. A tombstone deletes it.
//	'p':                   watermark, latest
//	'h', random text:      the Header (header.go)
const (
	formatVersion = 1

	keyRecord      = 'k'
	progressRecord = 'p'
	headerRecord   = 'h'
)

// Changes is what has changed in a store over some time. The zero Changes has none.
type Changes struct {
	versions []version // a key may come several times: the last counts
	progress *Progress
	bytes    int64
}

// TakeChanges returns the changes since it was last called.
func (s *Store) TakeChanges() (c Changes) {
	c.versions = make([]version, 0, len(s.former))
	for i, was := range s.former {
		if i > 0 && was.key == s.former[i-1].key {
			continue
		}
		v := absent(was.key)
		if e := s.entries[was.key]; e != nil {
			v = e.version
		}
		c.versions, c.bytes = append(c.versions, v), c.bytes+int64(len(v.key)+len(v.value))+keyOverhead
	}
	clear(s.former)
	s.former, s.begun = s.former[:0], 0
	if s.taken != s.Progress {
		s.taken, c.progress = s.Progress, new(s.Progress)
	}
	return c
}

// Empty reports whether nothing has changed.
func (c *Changes) Empty() bool { return len(c.versions) == 0 && c.progress == nil }

// Size returns about how many bytes of memory the changes hold.
func (c *Changes) Size() int64 { return c.bytes }

// Add adds later changes of the same store.
func (c *Changes) Add(later Changes) {
	c.versions, c.bytes = append(c.versions, later.versions...), c.bytes+later.bytes
	if later.progress != nil {
		c.progress = later.progress
	}
}

// Records yields one record for each key that has changed, for the caller to keep. A nil value is a tombstone.
func (c *Changes) Records() iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		last := make(map[string]int, len(c.versions))
		for i := range c.versions {
			last[c.versions[i].key] = i
		}
		for i := range c.versions {
			if v := &c.versions[i]; last[v.key] == i && !yield(v.record()) {
				return
			}
		}
		if p := c.progress; p != nil {
			yield([]byte{progressRecord}, appendNumbers(nil, p.Watermark, p.Latest))
		}
	}
}

func (v *version) record() (key, value []byte) {
	key = make([]byte, 0, 2+len(v.key)+3*binary.MaxVarintLen64+len(v.value))
	key = append(append(key, keyRecord), v.key...)
	if v.value != nil {
		value = append(appendNumbers(key[len(key):], v.written, v.timers[0], v.timers[1]), v.value...)
	}
	return key, value
}

// appendNumbers starts a value. Never, the usual timer, is written as 0.
func appendNumbers(dst []byte, numbers ...int64) []byte {
	dst = append(dst, formatVersion)
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(n)^1<<63)
	}
	return dst
}

func cutNumbers(value []byte, numbers ...*int64) (rest []byte, err error) {
	if len(value) == 0 {
		return nil, errDamaged
	}
	if value[0] != formatVersion {
		return nil, fmt.Errorf("it is in format %d, and this release reads format %d: run a newer Millrace", value[0], formatVersion)
	}
	rest = value[1:]
	for _, n := range numbers {
		u, length := binary.Uvarint(rest)
		if length <= 0 {
			return nil, errDamaged
		}
		*n, rest = int64(u^1<<63), rest[length:]
	}
	return rest, nil
}

var errDamaged = errors.New("it is not a record of Millrace's state: nothing else may write to this topic")

// Restore applies a record of the changelog, whatever the quota. It copies what it keeps.
func (s *Store) Restore(key, value []byte) (err error) {
	switch {
	case len(key) == 0:
		return errDamaged
	case key[0] == keyRecord:
		v := absent(string(key[1:]))
		if value != nil {
			if value, err = cutNumbers(value, &v.written, &v.timers[0], &v.timers[1]); err != nil {
				return err
			}
			v.value = append(make([]byte, 0, len(value)), value...)
		}
		s.set(s.entries[v.key], v)
	case key[0] == progressRecord:
		_, err = cutNumbers(value, &s.Progress.Watermark, &s.Progress.Latest)
		s.taken = s.Progress
	case key[0] != headerRecord:
		return errDamaged
	}
	return err
}
