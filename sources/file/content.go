package file

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

const (
	// maxZstdWindow is what the zstd command accepts without being told to use more memory.
	maxZstdWindow = 128 << 20
	// magicSize is how many bytes tell all the formats apart.
	magicSize = 10
)

var (
	errReplaced = errors.New("another file has taken its place")
	errFormat   = errors.New("its format is not supported")

	bzip2Magic   = regexp.MustCompile(`^BZh[1-9]1AY&SY`)
	foreignMagic = map[string]string{"\xfd7zXZ\x00": "xz", "\x04\x22\x4d\x18": "lz4", "PK\x03\x04": "zip"}
)

// content is an open file, read as it was before any compression. A compressed one is quick to read
// forwards, and from anywhere in the latest read.
type content struct {
	ctx  context.Context // ends a long skip
	file *os.File
	born int64

	unpack   func(io.Reader) (io.ReadCloser, error) // nil for a plain file
	stream   io.ReadCloser
	recent   []byte // the latest bytes of the stream
	recentAt int64
	end      error // of the stream
}

// openContent opens the file at path, if that still has the inode.
func openContent(ctx context.Context, path string, want inode) (*content, error) {
	// Without O_NONBLOCK, a pipe that has taken the file's place would block the call.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	c := &content{ctx: ctx, file: file}
	if err := c.identify(want); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *content) identify(want inode) error {
	st, err := c.status()
	if err != nil {
		return err
	}
	if st.inode != want {
		return errReplaced
	}
	c.born = bornAt(c.file)
	magic, err := readAt(c.file, make([]byte, magicSize), 0)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b\x08")):
		c.unpack = func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		c.unpack = unpackZstd
	case bzip2Magic.Match(magic):
		c.unpack = func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	case len(magic) > 0 && len(magic) < magicSize && unpacked(c.file.Name()) != c.file.Name():
		return io.ErrUnexpectedEOF // too little of an archive to tell it from text
	}
	for prefix, name := range foreignMagic {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return fmt.Errorf("%w: it is compressed with %s; use gzip, zstd or bzip2, or exclude it", errFormat, name)
		}
	}
	return err
}

func unpackZstd(r io.Reader) (io.ReadCloser, error) {
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

func (c *content) compressed() bool { return c.unpack != nil }

func (c *content) status() (status, error) {
	info, err := c.file.Stat()
	if err != nil {
		return status{}, err
	}
	return statusOf(info), nil
}

// ReadAt implements io.ReaderAt. A compressed file that is cut short gives io.ErrUnexpectedEOF.
func (c *content) ReadAt(p []byte, at int64) (int, error) {
	if !c.compressed() {
		return c.file.ReadAt(p, at)
	}
	if at < c.recentAt || c.stream == nil {
		c.rewind()
		stream, err := c.unpack(io.NewSectionReader(c.file, 0, math.MaxInt64))
		if err != nil {
			return 0, err
		}
		c.stream = stream
	}
	for {
		skip := int(min(at-c.recentAt, int64(len(c.recent))))
		c.recent, c.recentAt = slices.Delete(c.recent, 0, skip), c.recentAt+int64(skip)
		missing := at + int64(len(p)) - c.recentAt - int64(len(c.recent))
		if missing <= 0 {
			return copy(p, c.recent), nil
		}
		if c.end != nil {
			return copy(p, c.recent), c.end
		}
		if err := c.ctx.Err(); err != nil {
			return 0, err
		}
		have, step := len(c.recent), int(min(missing, defaultBlock))
		c.recent = slices.Grow(c.recent, step)
		var n int
		n, c.end = c.stream.Read(c.recent[have : have+step])
		c.recent = c.recent[:have+n]
	}
}

// rewind frees the memory that reading a compressed file takes.
func (c *content) rewind() {
	if c.stream != nil {
		_ = c.stream.Close() // a read has given the same error
	}
	c.stream, c.recent, c.recentAt, c.end = nil, nil, 0, nil
}

// dataFrom returns where the hole ends that a plain file has at an offset, or that offset if it has none.
func (c *content) dataFrom(offset int64) int64 {
	if at, err := c.file.Seek(offset, unix.SEEK_DATA); err == nil && !c.compressed() {
		return at
	}
	return offset
}

func (c *content) close() {
	c.rewind()
	_ = c.file.Close() // it was only read
}

// readAt fills as much of p as there is, and returns that. Reaching the end is no error.
func readAt(r io.ReaderAt, p []byte, at int64) ([]byte, error) {
	n, err := r.ReadAt(p, at)
	if err == io.EOF {
		err = nil
	}
	return p[:n], err
}
