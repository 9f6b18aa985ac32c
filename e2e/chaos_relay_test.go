package e2e

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// fate is what a relay does with one request.
type fate int

const (
	passed      fate = iota
	requestLost      // the connection is cut, and the broker never sees the request
	answerLost       // the broker answers, and the connection is cut in place of that
	requestLate      // the connection is cut, and the broker gets the request after the client has moved on
)

const lateBy = 300 * time.Millisecond

// relay stands between one client and every broker of a cluster on 127.0.0.1. It puts its own ports in
// the answers that name brokers, so the client never gets past it.
type relay struct {
	brokers string
	ports   map[string]string // as they are on the wire
	decide  atomic.Pointer[func(kmsg.Key) fate]
	cuts    atomic.Int64
	// throttle is the pause, in milliseconds, that each answer to Produce asks for.
	throttle atomic.Uint32
}

func newRelay(t *testing.T, c *cluster) *relay {
	r := &relay{ports: map[string]string{}}
	r.heal()
	var own []string
	for broker := range strings.SplitSeq(c.brokers, ",") {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		own = append(own, listener.Addr().String())
		r.ports[onTheWire(broker)] = onTheWire(listener.Addr().String())
		go func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				go r.serve(client, broker)
			}
		}()
	}
	r.brokers = strings.Join(own, ",")
	return r
}

func onTheWire(address string) string {
	a := netip.MustParseAddrPort(address)
	return string(binary.BigEndian.AppendUint32([]byte(a.Addr().String()), uint32(a.Port())))
}

// treat has each request's fate decided by a function, which is called on many goroutines.
func (r *relay) treat(decide func(kmsg.Key) fate) { r.decide.Store(&decide) }

func (r *relay) heal() { r.treat(func(kmsg.Key) fate { return passed }) }

// next gives the next request of one kind a fate, and returns a condition that holds once it has come.
func (r *relay) next(kind kmsg.Key, f fate) (came func() bool) {
	var done atomic.Bool
	r.treat(func(key kmsg.Key) fate {
		if key == kind && done.CompareAndSwap(false, true) {
			return f
		}
		return passed
	})
	return done.Load
}

type relayed struct {
	key  kmsg.Key
	fate fate
}

func (r *relay) serve(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var requests sync.Map // by correlation id
	go func() {
		defer func() { _ = broker.Close() }()
		r.passRequests(client, broker, &requests)
	}()
	for answer := readFrame(broker); answer != nil; answer = readFrame(broker) {
		found, _ := requests.LoadAndDelete(string(answer[4:8]))
		request, _ := found.(relayed)
		if request.fate != passed {
			return
		}
		if request.key == kmsg.Metadata || request.key == kmsg.FindCoordinator {
			for theirs, ours := range r.ports {
				answer = bytes.ReplaceAll(answer, []byte(theirs), []byte(ours))
			}
		}
		if request.key == kmsg.Produce { // up to version 8, that is its last field
			binary.BigEndian.PutUint32(answer[len(answer)-4:], r.throttle.Load())
		}
		if _, err := client.Write(answer); err != nil {
			return
		}
	}
}

func (r *relay) passRequests(client, broker net.Conn, requests *sync.Map) {
	for request := readFrame(client); request != nil; request = readFrame(client) {
		key := kmsg.Key(binary.BigEndian.Uint16(request[4:]))
		f := (*r.decide.Load())(key)
		requests.Store(string(request[8:12]), relayed{key, f})
		if f != passed {
			r.cuts.Add(1)
		}
		if f == requestLost {
			return
		}
		if f == requestLate {
			_ = client.Close()
			time.Sleep(lateBy)
		}
		if _, err := broker.Write(request); err != nil {
			return
		}
	}
}

// readFrame returns a request or an answer with its length in front, or nil at the connection's end.
func readFrame(conn net.Conn) []byte {
	const largest = 16 << 20 // more is not Kafka's protocol, but a client that tries TLS after a cut
	frame := make([]byte, 4)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil
	}
	size := binary.BigEndian.Uint32(frame)
	if size < 8 || size > largest {
		return nil
	}
	frame = append(frame, make([]byte, size)...)
	if _, err := io.ReadFull(conn, frame[4:]); err != nil {
		return nil
	}
	return frame
}
