package flumeavro

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// A layer is a connection whose bytes are read through something, and perhaps written through something.
type layer struct {
	net.Conn
	in  *bufio.Reader
	out io.Writer
}

func (l *layer) Read(p []byte) (int, error)  { return l.in.Read(p) }
func (l *layer) Write(p []byte) (int, error) { return l.out.Write(p) }

// unwrap takes deflate and TLS off a connection. Flume negotiates neither, and has had them in both orders, but the first
// byte of each tells it from the other and from a call, whose number starts with a zero.
func unwrap(conn net.Conn, secure *tls.Config) (*layer, error) {
	const tlsHandshake, deflateMethod = 0x16, 8
	l, inflated, decrypted := &layer{conn, bufio.NewReader(conn), conn}, false, false
	for {
		first, err := l.in.Peek(1)
		switch {
		case err != nil:
			return nil, err
		case first[0] == tlsHandshake && secure == nil:
			return nil, errors.New("it speaks TLS, and the source has no tls setting")
		case first[0] == tlsHandshake && !decrypted:
			inner := tls.Server(l, secure)
			l, decrypted = &layer{inner, bufio.NewReader(inner), inner}, true
		case first[0]&0x0f == deflateMethod && !inflated:
			inner, err := zlib.NewReader(l.in)
			if err != nil {
				return nil, errNotAvro
			}
			l, inflated = &layer{l, bufio.NewReader(inner), &storer{to: l}}, true
		case secure != nil && !decrypted:
			return nil, errors.New("it does not speak TLS: set ssl = true on the sender")
		default:
			return l, nil
		}
	}
}

// A storer writes a zlib stream whose blocks are not compressed. Answers are a few bytes, and a compressor
// would take a megabyte for each connection.
type storer struct {
	to    io.Writer
	begun bool
}

func (s *storer) Write(p []byte) (int, error) {
	var out []byte
	if !s.begun {
		out, s.begun = []byte{0x78, 0x01}, true
	}
	for block := range slices.Chunk(p, math.MaxUint16) {
		size := uint16(len(block))
		out = append(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(append(out, 0), size), ^size), block...)
	}
	// An empty block is the sign to hand on what has been inflated.
	_, err := s.to.Write(append(out, 0, 0, 0, 0xff, 0xff))
	return len(p), err
}
