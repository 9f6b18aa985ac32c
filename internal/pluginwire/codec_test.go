package pluginwire

import (
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

func drawRequest(t *rapid.T) *Request {
	m := new(Encoder).Encode(drawBatch(t))
	m.Keys = append(m.Keys, make([]byte, rapid.IntRange(0, 5000).Draw(t, "padding"))...)
	return &Request{What: &Request_Work{Work: &Work{Batch: m, Feeder: rapid.String().Draw(t, "feeder")}}}
}

func TestTheCodecWritesAndReadsProtobuf(t *testing.T) {
	var inbox Inbox
	rapid.Check(t, func(t *rapid.T) {
		sent, plain := drawRequest(t), new(Request)
		data, err := codec{}.Marshal(sent)
		if err != nil {
			t.Fatal(err)
		}
		defer data.Free()
		if err := proto.Unmarshal(data.Materialize(), plain); err != nil || !proto.Equal(plain, sent) {
			t.Fatalf("%v: wrote %v, want %v", err, plain, sent)
		}
		if err := (codec{}).Unmarshal(data, &inbox); err != nil || !proto.Equal(inbox.request, sent) {
			t.Fatalf("%v: read %v, want %v", err, inbox.request, sent)
		}
	})
}

func FuzzInbox(f *testing.F) {
	for seed := range 8 {
		data, _ := proto.Marshal(rapid.Custom(drawRequest).Example(seed))
		f.Add(data)
		f.Add(append(data, data...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, want := new(Inbox), new(Request)
		err, wantErr := codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(data)}, got), proto.Unmarshal(data, want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got.request, want) {
			t.Errorf("got %v (%v), want %v (%v)", got.request, err, want, wantErr)
		}
	})
}
