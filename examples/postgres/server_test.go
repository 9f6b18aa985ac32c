package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-io/millrace/component"
)

const password = `s3cret 'p@ss/word`

// server is a PostgreSQL of the test's own, on loopback.
type server struct {
	tb            testing.TB
	programs, dir string
	port          int
	owner         *syscall.Credential
	running       *exec.Cmd
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newServer(tb testing.TB) *server {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 && os.Getenv("CI") != "" {
		tb.Fatal("PostgreSQL is not installed")
	} else if len(found) == 0 {
		tb.Skip("PostgreSQL is not installed")
	}
	dir, err := os.MkdirTemp("", "millrace-postgres-") //nolint:usetesting // another user must be able to enter it
	must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &server{tb: tb, programs: filepath.Dir(found[0]), dir: dir}
	must(tb, os.WriteFile(filepath.Join(dir, "password"), []byte(password+"\n"), 0o644))
	if os.Getuid() == 0 { // which PostgreSQL refuses
		nobody, err := user.Lookup("nobody")
		must(tb, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		must(tb, os.Chown(dir, uid, gid))
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	initdb := s.command("initdb", "-D", "data", "-U", "test", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		tb.Fatalf("initdb: %v\n%s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	s.port = free.Addr().(*net.TCPAddr).Port
	must(tb, free.Close())
	tb.Cleanup(s.crash)
	s.start()
	return s
}

func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *server) start() {
	// With synchronous_commit off, a crash loses commits unless the sink sees to that.
	s.running = s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-F",
		"-c", "synchronous_commit=off", "-c", "wal_writer_delay=10s", "-c", "timezone=UTC")
	must(s.tb, s.running.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		_, err := s.query(context.Background(), "SELECT")
		if err == nil || time.Now().After(deadline) {
			must(s.tb, err)
			return
		}
	}
}

// crash ends the server with no checkpoint.
func (s *server) crash() {
	if s.running != nil {
		_ = s.running.Process.Signal(syscall.SIGQUIT)
		_ = s.running.Wait()
		s.running = nil
	}
}

func (s *server) url() component.Secret {
	return component.Secret(fmt.Sprintf("postgres://test@127.0.0.1:%d/postgres?sslmode=disable", s.port))
}

// query returns a line for each row, with | between its values.
func (s *server) query(ctx context.Context, sql string) (string, error) {
	config, err := (&settings{URL: s.url(), Password: password}).connection()
	if err != nil {
		return "", err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	results, err := conn.Exec(ctx, sql).ReadAll()
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
	}
	return strings.Join(lines, "\n"), err
}

func (s *server) want(t *testing.T, sql, want string) {
	t.Helper()
	got, err := s.query(t.Context(), sql)
	must(t, err)
	if got != want {
		t.Errorf("%s\ngot  %q\nwant %q", sql, got, want)
	}
}
