package consumer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A ceiling is the most that one batch may inflate to.
type ceiling struct {
	bytes int
	zstd  func() (*zstd.Decoder, error)
}

var defaultCeiling = newCeiling(1 << 30)

func newCeiling(size int) *ceiling {
	return &ceiling{size, sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(uint64(size)))
	})}
}

func (c *ceiling) exceeded() error {
	return fmt.Errorf("the records take more than %d MiB", c.bytes>>20)
}

// An inflater decompresses into a buffer that it uses again.
type inflater struct {
	most *ceiling // nil for the default
	out  []byte
	gzip gzip.Reader
	lz4  *lz4.Reader
}

// inflate lends the data, decompressed, until the next call.
func (f *inflater) inflate(codec sarama.CompressionCodec, data []byte) (_ []byte, err error) {
	f.out, f.most = reuse(f.out), cmp.Or(f.most, defaultCeiling)
	switch codec {
	case sarama.CompressionNone:
		return data, nil
	case sarama.CompressionSnappy:
		err = f.snappy(data)
	case sarama.CompressionGZIP:
		if err = f.gzip.Reset(bytes.NewReader(data)); err == nil {
			err = f.drain(&f.gzip)
		}
	case sarama.CompressionLZ4:
		if f.lz4 == nil {
			f.lz4 = lz4.NewReader(nil)
		}
		f.lz4.Reset(bytes.NewReader(data))
		err = f.drain(f.lz4)
	case sarama.CompressionZSTD:
		var d *zstd.Decoder
		if d, err = f.most.zstd(); err == nil {
			f.out, err = d.DecodeAll(data, f.out)
		}
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			err = f.most.exceeded()
		}
	default:
		err = fmt.Errorf("codec %d is unknown", codec)
	}
	return f.out, err
}

// snappy grows the buffer by trial, because the size that the data states may be anything.
func (f *inflater) snappy(data []byte) error {
	const bestRatio = 22 // a copy of 64 bytes takes 3
	for {
		out, err := xerial.DecodeCapped(f.out, data)
		switch {
		case err == nil:
			f.out = out
			return nil
		case !errors.Is(err, xerial.ErrDstTooSmall):
			return err
		case cap(f.out) >= f.most.bytes:
			return f.most.exceeded()
		case cap(f.out) > bestRatio*len(data) && cap(f.out) >= keptBytes:
			return xerial.ErrMalformed
		}
		f.out = make([]byte, 0, min(max(2*cap(f.out), 4*len(data), 4096), f.most.bytes))
	}
}

func (f *inflater) drain(r io.Reader) error {
	out := bytes.NewBuffer(f.out)
	n, err := out.ReadFrom(io.LimitReader(r, int64(f.most.bytes)+1))
	if f.out = out.Bytes(); n > int64(f.most.bytes) {
		return f.most.exceeded()
	}
	return err
}
