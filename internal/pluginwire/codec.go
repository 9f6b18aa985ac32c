package pluginwire

import (
	"errors"
	"math/bits"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	// window is gRPC's flow control window, which lets several batches be on their way.
	window = 4 << 20
	// bufferSize is the size of gRPC's reads and writes.
	bufferSize = 256 << 10
)

// ServerOptions returns how a plugin sets gRPC up.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(MaxMessage), grpc.InitialWindowSize(window), grpc.InitialConnWindowSize(window),
		grpc.ReadBufferSize(bufferSize), grpc.WriteBufferSize(bufferSize),
		grpc.ForceServerCodecV2(codec{}), experimental.BufferPool(&buffers),
	}
}

// DialOptions returns how the daemon sets gRPC up.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window),
		grpc.WithReadBufferSize(bufferSize), grpc.WithWriteBufferSize(bufferSize), grpc.WithIdleTimeout(0),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage), grpc.ForceCodecV2(codec{})), experimental.WithBufferPool(&buffers),
	}
}

// pool has buffers for each power of two. gRPC's own zeroes them, and takes 1 MiB for anything over 32 KiB.
type pool [bits.UintSize]sync.Pool

var buffers pool

func (p *pool) Get(size int) *[]byte {
	power := bits.Len(uint(max(size, 1) - 1))
	b, ok := p[power].Get().(*[]byte)
	if !ok {
		b = new(make([]byte, 1<<power))
	}
	*b = (*b)[:size]
	return b
}

func (p *pool) Put(b *[]byte) {
	if cap(*b) > 0 {
		p[bits.Len(uint(cap(*b)))-1].Put(b)
	}
}

// codec is protobuf, with less copying and garbage than gRPC's own.
type codec struct{}

var errNoMessage = errors.New("it is no protobuf message")

// Name is empty, which keeps the content type the plain application/grpc.
func (codec) Name() string { return "" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	m, ok := v.(proto.Message)
	if !ok {
		return nil, errNoMessage
	}
	size, options := proto.Size(m), proto.MarshalOptions{UseCachedSize: true}
	if mem.IsBelowBufferPoolingThreshold(size) {
		data, err := options.Marshal(m)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	data := buffers.Get(size)
	if _, err := options.MarshalAppend((*data)[:0], m); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(data, &buffers)}, nil
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	switch v := v.(type) {
	case *Inbox:
		v.data = slices.Grow(v.data[:0], data.Len())[:data.Len()]
		data.CopyTo(v.data)
		return v.parse()
	case proto.Message:
		whole := data.MaterializeToBuffer(&buffers)
		defer whole.Free()
		return proto.Unmarshal(whole.ReadOnlyData(), v)
	}
	return errNoMessage
}

// An Inbox receives requests, on a server with ServerOptions.
type Inbox struct {
	data    []byte
	request *Request
}

// Receive returns the next request. The bodies of its batch are lent until the next call.
func (in *Inbox) Receive(from grpc.ServerStream) (*Request, error) {
	err := from.RecvMsg(in)
	return in.request, err
}

// parse leaves the bodies where they are, if they come first, as they do from Go.
func (in *Inbox) parse() error {
	const workField, batchField, bodiesField = 2, 1, 1
	work, afterWork := cutField(in.data, workField)
	batch, afterBatch := cutField(work, batchField)
	bodies, afterBodies := cutField(batch, bodiesField)
	if in.request = new(Request); len(bodies) == 0 {
		return proto.Unmarshal(in.data, in.request)
	}
	w, merge := &Work{Batch: &Batch{Bodies: bodies}}, proto.UnmarshalOptions{Merge: true}
	in.request.What = &Request_Work{Work: w}
	return errors.Join(merge.Unmarshal(afterBodies, w.Batch), merge.Unmarshal(afterBatch, w), merge.Unmarshal(afterWork, in.request))
}

// cutField returns nothing unless a message starts with that field.
func cutField(message []byte, field protowire.Number) (value, rest []byte) {
	number, kind, n := protowire.ConsumeTag(message)
	if number != field || kind != protowire.BytesType {
		return nil, nil
	}
	value, m := protowire.ConsumeBytes(message[n:])
	if m < 0 {
		return nil, nil
	}
	return value, message[n+m:]
}
