package spool

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/internal/atomicfile"
)

const (
	version = 1
	ending  = ".spool"
	// A frame starts with its length, its kind, the checksum of its data, and the checksum of those three.
	headerSize = 4 + 1 + 4 + 4
)

// ErrVersion says that a spool cannot be read by this program.
var ErrVersion = errors.New("it was written by a later version of Millrace: run that until it has published the rows")

var (
	errDamaged = errors.New("a frame is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A segment is a file of frames. Its name is its number and a random part, so that no other spool has the same,
// not even a copy of this one.
type segment struct {
	name   string
	number uint64
	// size is what has been written, and synced what of it is durable.
	size, synced int64
}

func newSegment(number uint64) *segment {
	return &segment{name: fmt.Sprintf("%012d-%s%s", number, rand.Text()[:12], ending), number: number}
}

func listSegments(dir string) (segments []*segment, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), "-")
		number, bad := strconv.ParseUint(digits, 10, 63)
		if bad != nil || !strings.HasSuffix(entry.Name(), ending) {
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
		segments = append(segments, &segment{name: entry.Name(), number: number, size: size, synced: size})
	}
	return segments, err
}

func appendFrame(to []byte, kind Kind, data []byte) []byte {
	start := len(to)
	to = append(binary.LittleEndian.AppendUint32(to, uint32(len(data))), byte(kind))
	to = binary.LittleEndian.AppendUint32(to, crc32.Checksum(data, castagnoli))
	to = binary.LittleEndian.AppendUint32(to, crc32.Checksum(to[start:], castagnoli))
	return append(to, data...)
}

func parseHeader(h []byte) (size int64, kind Kind, intact bool) {
	kind = Kind(h[4])
	intact = (kind == Rows || kind == Schema) && crc32.Checksum(h[:9], castagnoli) == binary.LittleEndian.Uint32(h[9:])
	return int64(binary.LittleEndian.Uint32(h)), kind, intact
}

// readFrame reads the frame at a place into data. It returns io.ErrUnexpectedEOF if that goes past the end, and errDamaged.
func readFrame(file io.ReaderAt, at, end int64, data []byte) (Kind, []byte, error) {
	var h [headerSize]byte
	if end-at < headerSize {
		return 0, data, io.ErrUnexpectedEOF
	}
	if _, err := file.ReadAt(h[:], at); err != nil {
		return 0, data, err
	}
	size, kind, intact := parseHeader(h[:])
	if !intact {
		return 0, data, errDamaged
	}
	if size > end-at-headerSize {
		return 0, data, io.ErrUnexpectedEOF
	}
	data = slices.Grow(data[:0], int(size))[:size]
	if _, err := file.ReadAt(data, at+headerSize); err != nil && size > 0 {
		return 0, data, err
	}
	if crc32.Checksum(data, castagnoli) != binary.LittleEndian.Uint32(h[5:]) {
		return 0, data, errDamaged
	}
	return kind, data, nil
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
			if _, _, intact := parseHeader(part); intact {
				return at, nil
			}
		}
	}
	return end, nil
}

type identity struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Host    string `json:"host"`
}

// identify returns the spool's id. An empty spool gets a new one on another host, which may be a clone of the first.
func identify(dir, host string, empty bool) (string, error) {
	path := filepath.Join(dir, "spool.json")
	var stored identity
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case json.Unmarshal(text, &stored) != nil || stored.Version < 1 || stored.ID == "":
		return "", fmt.Errorf("%s is damaged: delete it, after which some rows may be published twice", path)
	case stored.Version > version:
		return "", ErrVersion
	case stored.Host == host || !empty:
		return stored.ID, nil
	}
	stored = identity{version, strings.ToLower(rand.Text()[:16]), host}
	if text, err = json.Marshal(stored); err != nil {
		return "", err
	}
	return stored.ID, atomicfile.Write(path, text)
}
