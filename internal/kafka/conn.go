package kafka

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/IBM/sarama"
	metrics "github.com/rcrowley/go-metrics"
)

const (
	dialTimeout = 5 * time.Second
	// RequestTimeout is how long a broker may take over an ordinary request.
	RequestTimeout = 30 * time.Second
	// MaxInFlight is how many batches of one producer a broker remembers for each partition.
	MaxInFlight = 5
)

// Version returns the newest protocol that is spoken. sarama goes lower if a broker needs that.
func Version() sarama.KafkaVersion { return sarama.V2_8_0_0 }

// Conn is a connection to one broker. sarama's calls take no context, so Abort ends them by closing
// the socket.
type Conn struct {
	*sarama.Broker
	ctx    context.Context
	abort  context.CancelFunc
	dialer *dialer
}

// Dial connects to a broker, until ctx is done. A reply may take as long as patience.
func (c *Client) Dial(ctx context.Context, addr string, patience time.Duration) (*Conn, error) {
	return c.dial(ctx, ctx, addr, patience)
}

// dial is Dial for a connection that may outlive the call's context.
func (c *Client) dial(ctx, life context.Context, addr string, patience time.Duration) (*Conn, error) {
	conn := &Conn{Broker: sarama.NewBroker(addr)}
	conn.ctx, conn.abort = context.WithCancel(life)
	defer context.AfterFunc(ctx, conn.abort)()

	// A Kerberos login waits for the KDC without a context, so it is left to end by itself.
	opened := make(chan error, 1)
	go func() {
		err := c.open(conn, patience)
		if err != nil {
			_ = conn.Broker.Close() // it is closed already, or was never open
		} else {
			// A request that waits out a broker's quota does not notice the socket: only sarama's Close wakes it.
			context.AfterFunc(conn.ctx, conn.Close)
		}
		opened <- err
	}()
	var err error
	select {
	case err = <-opened:
	case <-conn.ctx.Done():
		err = cmp.Or(ctx.Err(), conn.ctx.Err())
	}
	if err != nil {
		conn.abort()
		return nil, fmt.Errorf("connect to the broker at %s: %w", addr, err)
	}
	return conn, nil
}

func (c *Client) open(conn *Conn, patience time.Duration) error {
	d, err := c.newDialer(conn.ctx)
	if err != nil {
		return err
	}
	conn.dialer = d
	conf := sarama.NewConfig()
	conf.Version = Version()
	conf.ClientID = "millrace"
	conf.MetricRegistry = noMetrics{}
	conf.Net.MaxOpenRequests = MaxInFlight
	conf.Net.ReadTimeout = patience
	conf.Net.Proxy.Enable, conf.Net.Proxy.Dialer = true, d
	if err := c.security.setLogin(conn.ctx, conf); err != nil {
		return err
	}
	if err := conn.Open(conf); err != nil {
		return err
	}
	if _, err = conn.Connected(); err != nil && !conn.Aborted() {
		return c.explainDial(conn.ctx, conn.Addr(), d, err)
	}
	return err
}

// Tap has sarama read and write through what wrap makes of the socket, until remove is called. No request
// may be in flight at either time.
func (c *Conn) Tap(wrap func(socket io.ReadWriter) io.ReadWriter) (remove func()) {
	socket := c.dialer.stream
	c.dialer.stream = wrap(socket)
	return func() { c.dialer.stream = socket }
}

// Abort closes the socket and fails what is in flight. Unlike Close, a callback may call it.
func (c *Conn) Abort() { c.abort() }

// Aborted reports whether the socket was closed from this side.
func (c *Conn) Aborted() bool { return c.ctx.Err() != nil }

// Close closes the connection, if it is not nil, and waits for its callbacks.
func (c *Conn) Close() {
	if c != nil {
		c.abort()
		_ = c.Broker.Close() // it only repeats that the socket is closed
	}
}

// noMetrics spares sarama its own metrics, which nothing reads and which grow with every topic.
type noMetrics struct{ metrics.Registry }

func (noMetrics) Unregister(string) {}

func (noMetrics) GetOrRegister(_ string, create any) any {
	switch create.(type) {
	case func() metrics.Meter:
		return metrics.NilMeter{}
	case func() metrics.Counter:
		return metrics.NilCounter{}
	}
	return metrics.NilHistogram{}
}
