package listen

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
)

type warnings struct {
	component.Reporter
	got chan error
}

func (w warnings) Warn(_ string, err error) { w.got <- err }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestConnectionsPastTheLimitAreRefusedUntilOneCloses(t *testing.T) {
	report := warnings{got: make(chan error, 1)}
	l, err := TCP("127.0.0.1:0", Settings{Limit: Limit{MaxConnections: 1}}, component.Env{Report: report})
	must(t, err)
	accepted := make(chan net.Conn)
	go func() {
		defer close(accepted)
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			accepted <- conn
		}
	}()
	for range 2 {
		admitted, err := net.Dial("tcp", l.Addr().String())
		must(t, err)
		conn := <-accepted
		refused, err := net.Dial("tcp", l.Addr().String())
		if err == nil {
			_, err = refused.Read(make([]byte, 1))
			must(t, refused.Close())
		}
		wantError(t, err, "reset")
		wantError(t, <-report.got, "raise max_connections")
		must(t, errors.Join(conn.Close(), admitted.Close()))
		_ = conn.Close() // a second Close frees no second place
	}
	must(t, l.Close())
	<-accepted
}

func TestAPortThatIsTakenIsExplained(t *testing.T) {
	l, err := TCP("127.0.0.1:0", Settings{}, component.Env{})
	must(t, err)
	_, err = TCP(component.Listen(l.Addr().String()), Settings{}, component.Env{})
	wantError(t, err, "stop the program that listens there")
	must(t, l.Close())
}

func TestASocketFileIsReplacedOnlyIfItIsStale(t *testing.T) {
	kinds := map[string]func(path string) (io.Closer, error){
		"stream":   func(path string) (io.Closer, error) { return Unix(path, 0o662, Limit{}, component.Env{}) },
		"datagram": func(path string) (io.Closer, error) { return Unixgram(path, 0o662) },
	}
	t.Chdir(t.TempDir())
	for path, open := range kinds {
		stale, err := net.ListenPacket("unixgram", path)
		must(t, err)
		must(t, stale.Close())

		socket, err := open(path)
		must(t, err)
		for _, other := range kinds {
			_, err = other(path)
			wantError(t, err, "already in use")
		}
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode() != fs.ModeSocket|0o662 {
			t.Errorf("the mode is %s", info.Mode())
		}
		must(t, socket.Close())

		must(t, os.WriteFile(path, nil, 0o600))
		_, err = open(path)
		wantError(t, err, "is not a socket")
		_, err = open("missing/" + path)
		wantError(t, err, "create the socket's folder")
	}
}

func TestAModeIsOctalHoweverItIsWritten(t *testing.T) {
	var m Mode
	for _, text := range []string{"660", "0660", "0o660"} {
		if err := m.UnmarshalText([]byte(text)); err != nil || m != 0o660 {
			t.Errorf("%s: got %o, %v", text, m, err)
		}
	}
	for _, text := range []string{"", "rw", "680", "1777"} {
		wantError(t, m.UnmarshalText([]byte(text)), "like 0660")
	}
}
