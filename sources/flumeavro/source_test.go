package flumeavro

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zlib"
	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafkatest"
)

func avroText(text string) []byte { return append(binary.AppendVarint(nil, int64(len(text))), text...) }

var handshake = slices.Concat(make([]byte, hashSize), []byte{0}, make([]byte, hashSize), []byte{0})

// appendBatch gives each event the header h.
func appendBatch(bodies ...string) []byte {
	call := binary.AppendVarint(append([]byte{0}, avroText("appendBatch")...), int64(len(bodies)))
	for _, body := range bodies {
		call = slices.Concat(call, []byte{2}, avroText("h"), avroText("v"), []byte{0}, avroText(body))
	}
	return append(call, 0)
}

type sent struct {
	text    string
	confirm func()
}

// A rig is the engine and the log of a running source.
type rig struct {
	component.Intake
	component.Reporter
	t        *testing.T
	address  string
	batches  chan sent
	warnings chan string
	stop     func()
}

func (r *rig) NewBatch() *event.Batch   { return new(event.Batch) }
func (r *rig) Flush()                   {}
func (r *rig) Warn(_ string, err error) { r.warnings <- err.Error() }

func (r *rig) Send(_ context.Context, b *event.Batch, confirm func()) error {
	var text []string
	for i := range b.Len() {
		text = append(text, string(b.At(i).Get(event.Field("h")).Bytes())+":"+string(b.At(i).Body()))
	}
	r.batches <- sent{strings.Join(text, " "), confirm}
	return nil
}

func start(t *testing.T, access ...string) *rig {
	t.Parallel()
	r := &rig{t: t, batches: make(chan sent, 8), warnings: make(chan string, 8)}
	settings := &Settings{Listen: "127.0.0.1:0", MaxRequestSize: 1 << 10, Access: access}
	settings.MaxConnections = 10
	opened, err := open(t.Context(), settings, component.Env{Log: zerolog.Nop(), Report: r})
	kafkatest.Check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- opened.Run(ctx, r) }()
	t.Cleanup(func() { kafkatest.Check(t, <-ended) })
	r.address, r.stop = opened.(*source).listener.Addr().String(), stop
	return r
}

func (r *rig) send(data ...[]byte) net.Conn {
	conn, err := net.Dial("tcp", r.address)
	kafkatest.Check(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	_, _ = conn.Write(slices.Concat(data...)) // it may be refused
	return conn
}

func (r *rig) want(text string) (confirm func()) {
	r.t.Helper()
	batch := <-r.batches
	if batch.text != text {
		r.t.Fatalf("got %q, want %q", batch.text, text)
	}
	return batch.confirm
}

func TestOnlyWhatIsDurableIsAnsweredThoughTheSourceStops(t *testing.T) {
	r := start(t)
	conn := r.send(framed(7, slices.Concat(handshake, appendBatch("a", "b"))), framed(8, appendBatch("c")), framed(9, appendBatch("d")))
	first, second := r.want("v:a v:b"), r.want("v:c")
	r.want("v:d")
	r.stop()
	first()
	second()
	if got, _ := io.ReadAll(conn); !bytes.Equal(got, slices.Concat(framed(7, make([]byte, 7)), framed(8, make([]byte, 3)))) {
		t.Errorf("got %v", got)
	}
}

func TestDeflateIsFoundByItself(t *testing.T) {
	r := start(t)
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(framed(1, slices.Concat(handshake, appendBatch("a"))))
	kafkatest.Check(t, w.Flush())
	conn := r.send(packed.Bytes())
	r.want("v:a")()
	inflated, err := zlib.NewReader(conn)
	kafkatest.Check(t, err)
	got := make([]byte, 19)
	if _, err := io.ReadFull(inflated, got); err != nil || !bytes.Equal(got, framed(1, make([]byte, 7))) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFaultyCallIsRefusedWholeWithItsCause(t *testing.T) {
	r := start(t)
	good := slices.Concat(handshake, appendBatch("a", "b"))
	for cause, data := range map[string][]byte{
		"does not speak Flume's Avro RPC": []byte("GET / HTTP/1.1\r\n\r\n"),
		"has no tls setting":              {0x16, 3, 1},
		"larger than max_request_size":    framed(1, make([]byte, 1025))[:12],
		"in the middle of a call":         framed(1, good)[:40],
		"the body needs 1 bytes":          framed(1, good[:len(good)-2]),
		"more than 100000 events":         framed(1, slices.Concat(handshake, []byte{0}, avroText("appendBatch"), binary.AppendVarint(nil, maxEvents+1))),
		`it calls "drop"`:                 framed(1, slices.Concat(handshake, []byte{0}, avroText("drop"))),
	} {
		conn := r.send(data)
		_ = conn.(*net.TCPConn).CloseWrite() // it may be closed by now
		answer, _ := io.ReadAll(conn)
		if warning := <-r.warnings; !strings.Contains(warning, cause) || len(answer)+len(r.batches) > 0 {
			t.Errorf("for %q: got %q, and the answer %v", cause, warning, answer)
		}
	}
}

func TestTheFirstRuleThatMatchesCounts(t *testing.T) {
	r := start(t, "deny all")
	if answer, _ := io.ReadAll(r.send(framed(1, slices.Concat(handshake, appendBatch("a"))))); len(answer) > 0 || !strings.Contains(<-r.warnings, "access denies") {
		t.Errorf("got %v", answer)
	}
	rules, err := (&Settings{Access: []string{"allow 10.1.2.3", "deny  10.0.0.0/8"}}).rules()
	kafkatest.Check(t, err)
	for sender, want := range map[string]bool{"10.1.2.3": true, "::ffff:10.1.2.4": false, "11.0.0.1": true} {
		if allows(rules, netip.MustParseAddr(sender)) != want {
			t.Errorf("%s is not %v", sender, want)
		}
	}
	for access, want := range map[string]string{
		"allow host":              "is no rule",
		"allow 10.0.0.0/8":        "end it with deny all",
		"allow all,deny 10.1.2.3": "put the rule for all last",
	} {
		if err := (&Settings{Access: strings.Split(access, ",")}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", access, err, want)
		}
	}
	kafkatest.Check(t, (&Settings{Access: []string{"allow 10.0.0.0/8", "allow all"}}).Validate())
}

func FuzzCalls(f *testing.F) {
	f.Add(framed(1, slices.Concat(handshake, appendBatch("a", "b"))), true)
	f.Add(framed(1, appendBatch("a")), false)
	f.Fuzz(func(t *testing.T, data []byte, first bool) {
		call, b := frame{from: bytes.NewReader(data), room: 1 << 10}, new(event.Batch)
		if call.begin() != nil {
			return
		}
		joined, _ := io.ReadAll(&call)
		if _, err := decode(b, joined, first); len(joined) > 1<<10 || err == nil && 2*b.Len()+b.BodyBytes() > len(joined) {
			t.Fatalf("%d events of %d bytes", b.Len(), len(joined))
		}
	})
}
