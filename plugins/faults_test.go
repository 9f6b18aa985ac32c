package plugins_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (r *rig) openSink(stdout io.Writer) component.Sink {
	file, err := r.load(toSink("type: subject"))
	kt.Check(r.t, err)
	part := monitor.New(zerolog.New(&r.log)).Part(monitor.Sink, "out")
	sink, err := component.Open[component.Sink](r.t.Context(), file.Agent.Sinks[0].Configured, component.Env{Stdout: stdout, Log: part.Log, Report: part})
	kt.Check(r.t, err)
	return sink
}

func (r *rig) send(sink component.Sink, line string) component.Wait {
	b := new(event.Batch)
	b.Add([]byte(line), 0, 1)
	wait, err := sink.Send(r.t.Context(), b)
	kt.Check(r.t, err)
	return wait
}

func TestALineThatCannotBePrintedIsNotConfirmed(t *testing.T) {
	r, full := newRig(t), make(chan struct{})
	sink := r.openSink(writerFunc(func([]byte) (int, error) {
		<-full
		return 0, errors.New("the disk is full")
	}))
	wait := r.send(sink, "1")
	r.send(sink, "!stall")
	kt.Eventually(t, "the plugin to be past the first line", func() bool {
		_, err := os.Stat(filepath.Join(r.dir, "!stall"))
		return err == nil
	})
	close(full)
	if err := wait(t.Context()); !strings.Contains(fmt.Sprint(err), "the disk is full") {
		t.Errorf("the wait has returned %v", err)
	}
	kt.Check(t, sink.Close(t.Context()))
}

func TestASinkClosesThoughNobodyReadsTheStandardOutput(t *testing.T) {
	r, stuck, closed := newRig(t), make(chan struct{}), make(chan struct{})
	sink := r.openSink(writerFunc(func([]byte) (int, error) {
		close(stuck)
		<-t.Context().Done()
		return 0, io.ErrClosedPipe
	}))
	r.send(sink, "1")
	<-stuck
	go func() {
		defer close(closed)
		_ = sink.Close(context.Background()) // only its return matters
	}()
	kt.Eventually(t, "Close to return", func() bool { return wake.IsClosed(closed) })
}

func TestAPluginThatGreetsAndThenHangsIsGivenUp(t *testing.T) {
	r := newRig(t)
	server := httptest.NewTLSServer(nil)
	server.Close()
	for _, ending := range []string{"grpc", "grpc|" + base64.RawStdEncoding.EncodeToString(server.Certificate().Raw)} {
		_, err := r.load(toSink("type: subject, plugin: {timeout: 500ms, env: {GREET_AND_HANG: '" + ending + "'}}"))
		if !strings.Contains(fmt.Sprint(err), "it has not started within 500ms") {
			t.Errorf("%.10s: got %v", ending, err)
		}
	}
}

func greetAndHang(ending string) {
	deaf, err := net.Listen("unix", filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), "s"))
	if err != nil {
		panic(err)
	}
	fmt.Printf("1|1|unix|%s|%s\n", deaf.Addr(), ending)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = deaf.Close()
}
