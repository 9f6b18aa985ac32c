package listen

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"

	"github.com/millrace-io/millrace/component"
)

// UDP binds a port.
func UDP(address component.Listen) (*net.UDPConn, error) {
	conn, err := net.ListenPacket("udp", string(address))
	if err != nil {
		return nil, explain(err)
	}
	return conn.(*net.UDPConn), nil
}

// UnixgramConn is a unix datagram socket that owns its file.
type UnixgramConn struct{ *net.UnixConn }

// Unixgram binds a datagram socket. It replaces a socket file that nobody listens on.
func Unixgram(path string, mode Mode) (UnixgramConn, error) {
	if err := removeStale(path); err != nil {
		return UnixgramConn{}, err
	}
	socket, err := mode.config().ListenPacket(context.Background(), "unixgram", path)
	if err != nil {
		return UnixgramConn{}, explain(err)
	}
	conn := UnixgramConn{socket.(*net.UnixConn)}
	if err := os.Chmod(path, fs.FileMode(mode)); err != nil {
		return UnixgramConn{}, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Close removes the file and closes the socket.
func (c UnixgramConn) Close() error {
	return errors.Join(os.Remove(c.LocalAddr().String()), c.UnixConn.Close())
}
