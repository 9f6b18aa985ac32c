package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// A frame starts with its length, the checksum of its data, and the checksum of those two.
const headerSize = 12

var (
	errDamaged = errors.New("a frame is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A segment is a file of frames. Its number gives the order. Its tag is random, so that a Mark from another copy of
// the spool, as after a backup is restored, does not pass over rows of this one.
type segment struct {
	number int64
	tag    int32
	// size is what has been written, and synced what of it is durable.
	size, synced int64
}

const nameFormat = "%012d-%08x.spool"

func (s *segment) name() string { return fmt.Sprintf(nameFormat, s.number, s.tag) }

func listSegments(dir string) (segments []*segment, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		seg := new(segment)
		if _, bad := fmt.Sscanf(entry.Name(), nameFormat, &seg.number, &seg.tag); bad != nil || seg.name() != entry.Name() {
			continue
		}
		// What a killed process wrote may not be on the disk yet.
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return nil, err
		}
		seg.size, seg.synced = size, size
		segments = append(segments, seg)
	}
	return segments, err
}

func appendFrame(to []byte, data []byte) []byte {
	start := len(to)
	to = binary.LittleEndian.AppendUint32(to, uint32(len(data)))
	to = binary.LittleEndian.AppendUint32(to, crc32.Checksum(data, castagnoli))
	to = binary.LittleEndian.AppendUint32(to, crc32.Checksum(to[start:], castagnoli))
	return append(to, data...)
}

func parseHeader(h []byte) (size int64, intact bool) {
	intact = crc32.Checksum(h[:8], castagnoli) == binary.LittleEndian.Uint32(h[8:])
	return int64(binary.LittleEndian.Uint32(h)), intact
}

// readFrame reads the frame at a place into data. It returns io.ErrUnexpectedEOF if that goes past the end, and errDamaged.
func readFrame(file io.ReaderAt, at, end int64, data []byte) ([]byte, error) {
	var h [headerSize]byte
	if end-at < headerSize {
		return data, io.ErrUnexpectedEOF
	}
	if _, err := file.ReadAt(h[:], at); err != nil {
		return data, err
	}
	size, intact := parseHeader(h[:])
	if !intact {
		return data, errDamaged
	}
	if size > end-at-headerSize {
		return data, io.ErrUnexpectedEOF
	}
	data = slices.Grow(data[:0], int(size))[:size]
	if _, err := file.ReadAt(data, at+headerSize); err != nil && size > 0 {
		return data, err
	}
	if crc32.Checksum(data, castagnoli) != binary.LittleEndian.Uint32(h[4:]) {
		return data, errDamaged
	}
	return data, nil
}

// nextHeader returns the first place after at where a frame starts, or end.
func nextHeader(file io.ReaderAt, at, end int64) (int64, error) {
	window := make([]byte, 64<<10)
	for at++; end-at >= headerSize; {
		part := window[:min(int64(len(window)), end-at)]
		if _, err := file.ReadAt(part, at); err != nil {
			return 0, err
		}
		for ; len(part) >= headerSize; part, at = part[1:], at+1 {
			if _, intact := parseHeader(part); intact {
				return at, nil
			}
		}
	}
	return end, nil
}
