package kafkatest

import (
	"bytes"
	"net"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Embedded is a cluster in this process, on a network that can be made to fail. It creates no topic by itself.
type Embedded struct {
	*Cluster
	Fake *kfake.Cluster
	// Down makes every broker hang up on whoever speaks to it.
	Down atomic.Bool
	// AnswersToLose counts down. Each time, a connection that has carried uncompressed Lines is cut in
	// place of an answer.
	AnswersToLose atomic.Int32
}

// Embed starts so many brokers for the length of the test.
func Embed(t T, brokers int) *Embedded {
	t.Helper()
	e := &Embedded{}
	var err error
	e.Fake, err = kfake.NewCluster(kfake.NumBrokers(brokers), kfake.ListenFn(func(network, _ string) (net.Listener, error) {
		l, err := net.Listen(network, "127.0.0.1:0")
		return listener{l, e}, err
	}))
	Check(t, err)
	t.Cleanup(e.Fake.Close)
	e.Cluster = Connect(t, strings.Join(e.Fake.ListenAddrs(), ","))
	return e
}

type listener struct {
	net.Listener
	cluster *Embedded
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &wire{Conn: conn, cluster: l.cluster}, nil
}

type wire struct {
	net.Conn
	cluster  *Embedded
	produces atomic.Bool
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if w.cluster.Down.Load() {
		return w.cut()
	}
	if bytes.Contains(p[:n], []byte("line ")) {
		w.produces.Store(true)
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	lose := &w.cluster.AnswersToLose
	if n := lose.Load(); n > 0 && w.produces.Load() && lose.CompareAndSwap(n, n-1) {
		return w.cut()
	}
	return w.Conn.Write(p)
}

func (w *wire) cut() (int, error) {
	_ = w.Close() // it may be closed already
	return 0, net.ErrClosed
}
