package main

import (
	"context"
	"fmt"
	"net"
	"time"
)

const (
	fewConnections = 4
	// The lines in one write.
	largeWrite, smallWrite = 400, 10
	// distinctLines are sent over and over. They are far more than a codec can look back on.
	distinctLines = 100_000
)

// A load is what is sent to a listener, and how.
type load struct {
	syslog                bool
	connections, perWrite int
}

func (l load) kind() string {
	if l.syslog {
		return "syslog"
	}
	return "lines"
}

// text returns the lines to send.
func (l load) text() [][]byte {
	access, lines, start := newAccessLog(), make([][]byte, distinctLines), time.Now()
	for i := range lines {
		if l.syslog {
			date := start.Add(time.Duration(i) * time.Millisecond).Format(time.Stamp)
			lines[i] = fmt.Appendf(nil, "<190>%s web%d nginx[%d]: ", date, i%7, 1200+i%4)
		}
		lines[i] = access.Append(lines[i])
	}
	return lines
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// connect waits for the daemon to listen, and opens the connections. It returns those that it has opened, after an error too.
func (l load) connect(ctx context.Context, port int) (conns []net.Conn, err error) {
	for started := time.Now(); len(conns) < l.connections; {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
		switch {
		case err == nil:
			conns = append(conns, conn)
		case len(conns) > 0 || time.Since(started) > patience:
			return conns, err
		default:
			if err := sleep(ctx, pollInterval); err != nil {
				return nil, err
			}
		}
	}
	return conns, nil
}

// send writes to the connections in turn until so many lines are out.
func (l load) send(ctx context.Context, conns []net.Conn, text [][]byte, lines int64) error {
	defer context.AfterFunc(ctx, func() { closeAll(conns) })()
	var chunk []byte
	for sent, turn := int64(0), 0; sent < lines; turn++ {
		chunk = chunk[:0]
		for end := min(lines, sent+int64(l.perWrite)); sent < end; sent++ {
			chunk = append(chunk, text[sent%distinctLines]...)
		}
		conn := conns[turn%len(conns)]
		if err := conn.SetWriteDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		if _, err := conn.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

func closeAll(conns []net.Conn) {
	for _, conn := range conns {
		_ = conn.Close() // it may be closed already
	}
}
