package listen

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/millrace-io/millrace/component"
)

// Mode is the permissions of a socket file, written in octal.
type Mode fs.FileMode

// UnmarshalText reads a mode.
func (m *Mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0o"), 8, 9)
	if err != nil {
		return fmt.Errorf("%q is not a file mode: write it like 0660", text)
	}
	*m = Mode(bits)
	return nil
}

// DefaultMode is what File has when its mode is not written.
const DefaultMode Mode = 0o660

// File holds the settings of a socket file, for a source's settings to have inline.
type File struct {
	Mode Mode `yaml:"mode" default:"0660" help:"The permissions of a unix socket's file. Whoever may write it can send."`
}

// CheckPath says whether a path fits in a socket's address.
func CheckPath(path string) error {
	if longest := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > longest {
		return component.Invalid("listen", "%s has %d bytes, and the path of a socket can have %d: choose a shorter one", path, len(path), longest)
	}
	return nil
}

// Unix listens on a stream socket. It replaces a socket file that nobody listens on, and Close removes it.
func Unix(path string, mode Mode, limit Limit, env component.Env) (*Listener, error) {
	if err := removeStale(path); err != nil {
		return nil, err
	}
	socket, err := mode.config().Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, explain(err)
	}
	if err := os.Chmod(path, fs.FileMode(mode)); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return newListener(socket, limit, env), nil
}

// config makes Linux create the file with no more than the mode, so that nobody slips in before the chmod.
func (m Mode) config() *net.ListenConfig {
	return &net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), uint32(m)) })
	}}
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return explain(err)
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket: remove it, or change listen", path)
	}
	// A datagram probe leaves no connection behind at a stream socket, which answers EPROTOTYPE.
	conn, err := net.Dial("unixgram", path)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	case err == nil:
		_ = conn.Close()
	case !errors.Is(err, syscall.EPROTOTYPE):
		return fmt.Errorf("find out whether %s is in use: %w", path, err)
	}
	return explain(fmt.Errorf("listen on %s: %w", path, syscall.EADDRINUSE))
}
