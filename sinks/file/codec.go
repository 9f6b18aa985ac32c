package file

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A compressed file starts with a seal, and each write adds a whole gzip member or zstd frame, and a seal.
// A seal holds the length and CRC32C of the member before it, in a wrapping that decompresses to
// nothing. So the end of the last whole write is found without reading the file from its start.
const (
	// An empty gzip member with the extra field "MR". Its data, like a skippable frame's, is a version,
	// and then the length and the CRC.
	gzipSealHead = "\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff\x11\x00MR\x0d\x00" + sealVersion
	gzipSealTail = "\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	zstdSealHead = "\x5d\x2a\x4d\x18\x0f\x00\x00\x00MR" + sealVersion
	sealVersion  = "\x01"
	sealNumbers  = 8 + 4

	searchBlock = 64 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type codec struct {
	head, tail string
	compress   func(dst, text []byte) []byte
}

// newCodec returns nil for plain text.
func newCodec(ending string) (*codec, error) {
	switch ending {
	case endings["gzip"]:
		return &codec{gzipSealHead, gzipSealTail, newGzip()}, nil
	case endings["zstd"]:
		z, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(compressors()), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return &codec{zstdSealHead, "", func(dst, text []byte) []byte { return z.EncodeAll(text, dst) }}, err
	}
	return nil, nil
}

// compressors is few, as each takes megabytes.
func compressors() int { return min(runtime.GOMAXPROCS(0), 4) }

func newGzip() func(dst, text []byte) []byte {
	idle := make(chan *gzip.Writer, compressors())
	for range cap(idle) {
		idle <- gzip.NewWriter(nil)
	}
	return func(dst, text []byte) []byte {
		z, out := <-idle, bytes.NewBuffer(dst)
		z.Reset(out)
		_, _ = z.Write(text) // a Buffer does not fail
		_ = z.Close()
		idle <- z
		return out.Bytes()
	}
}

// pack appends what one write adds to a file.
func (c *codec) pack(dst, text []byte, first bool) []byte {
	if first {
		dst = c.appendSeal(dst, nil)
	}
	start := len(dst)
	dst = c.compress(dst, text)
	return c.appendSeal(dst, dst[start:])
}

func (c *codec) appendSeal(dst, member []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, c.head...), uint64(len(member)))
	return append(binary.LittleEndian.AppendUint32(dst, crc32.Checksum(member, castagnoli)), c.tail...)
}

func (c *codec) sealSize() int64 { return int64(len(c.head) + sealNumbers + len(c.tail)) }

// soundEnd returns where the last whole write ends. A file that does not start with a seal is someone
// else's, or of another version, and must be neither cut nor added to.
func (c *codec) soundEnd(f io.ReaderAt, size int64) (end int64, sealed bool, err error) {
	n := c.sealSize()
	first := make([]byte, min(size, n))
	if _, err := f.ReadAt(first, 0); err != nil || !bytes.HasPrefix(c.appendSeal(nil, nil), first) {
		return 0, false, err
	}
	// The first look is at the last seal alone. Each further block overlaps the one before by less than a seal.
	var block []byte
	for to, span := size, n; to > n; span = searchBlock {
		from := max(to-span, 1)
		block = slices.Grow(block[:0], int(to-from))[:to-from]
		if _, err := f.ReadAt(block, from); err != nil {
			return 0, false, err
		}
		for at := len(block); ; {
			if at = bytes.LastIndex(block[:at], []byte(c.head)); at < 0 {
				break
			}
			if whole, err := c.seals(f, from+int64(at), block[at:]); whole || err != nil {
				return from + int64(at) + n, true, err
			}
		}
		to = from + n - 1
	}
	return 0, true, nil
}

// seals reports whether text, which is at this offset, starts with a whole seal that fits what precedes it.
func (c *codec) seals(f io.ReaderAt, at int64, text []byte) (bool, error) {
	if int64(len(text)) < c.sealSize() {
		return false, nil
	}
	numbers := text[len(c.head):]
	length := binary.LittleEndian.Uint64(numbers)
	if length == 0 || length > uint64(at) || !bytes.HasPrefix(numbers[sealNumbers:], []byte(c.tail)) {
		return false, nil
	}
	sum := crc32.New(castagnoli)
	_, err := io.CopyBuffer(sum, io.NewSectionReader(f, at-int64(length), int64(length)), make([]byte, min(length, searchBlock)))
	return sum.Sum32() == binary.LittleEndian.Uint32(numbers[8:]), err
}
