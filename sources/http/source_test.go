package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/sources/internal/budget"
)

// begin sends the start of a request that promises a body of this length.
func (r *rig) begin(length int, start string) *net.TCPConn {
	conn, err := net.Dial("tcp", r.listener.Addr().String())
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", length, start)
	must(r.t, err)
	return conn.(*net.TCPConn)
}

func answerOn(conn net.Conn) string {
	text, _ := io.ReadAll(conn)
	return strings.TrimPrefix(string(text), "HTTP/1.1 ")
}

func TestTheAnswerWaitsForItsOwnConfirmation(t *testing.T) {
	r := openRig(t, "")
	r.held = make(chan func())
	r.start()
	first := r.postLater("a")
	confirmFirst := <-r.held
	second := r.postLater("b")
	confirmSecond := <-r.held
	kafkatest.Eventually(t, "a flush for each", func() bool { return r.flushes.Load() == 2 })
	confirmFirst()
	want(t, <-first, "200")
	want(t, len(second), 0)
	confirmSecond()
	want(t, <-second, "200")
}

func TestAFullChannelIsAnsweredWith503ThatSaysWhatWasTaken(t *testing.T) {
	r := openRig(t, "")
	r.room, r.patience = make(chan error), 50*time.Millisecond
	r.start()
	for r.sends.Load() == 0 {
		wantAnswer(t, r.post("a"), 503, "again")
	}
	wantAnswer(t, r.post("b"), 503, "the channel is full; nothing was taken")
	close(r.room)
	must(t, r.stop())
	want(t, r.taken(), "a")
	want(t, r.budget.Left(), 64<<20)
}

func TestAStopGivesTheAnswersThatBecomeDue(t *testing.T) {
	t.Parallel()
	r := openRig(t, "")
	r.held = make(chan func())
	r.start()
	first := r.postLater("a")
	confirmFirst := <-r.held
	second := r.postLater("b")
	<-r.held
	go func() {
		<-r.stopping.Done()
		confirmFirst()
	}()
	must(t, r.stop())
	want(t, <-first, "200")
	// On a busy machine, the connection may be closed before the reason is out.
	if answer := <-second; !strings.Contains(answer, "EOF") {
		wantAnswer(t, answer, 503, "may then arrive twice")
	}
}

func TestAnErrorOfTheEngineEndsTheSourceWithoutA200(t *testing.T) {
	t.Parallel()
	r := openRig(t, "")
	r.room = make(chan error, 1)
	failure := errors.New("the daemon is ending")
	r.room <- failure
	if answer := r.start().post("a"); answer == "200" {
		t.Error(answer)
	}
	want(t, r.stop(), failure)
}

func TestOnceAndAnEndedContextOnlyFreeThePort(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for once, ctx := range map[bool]context.Context{true: t.Context(), false: ended} {
		r := openRig(t, "")
		r.env.Once = once
		must(t, r.Run(ctx, r))
		_, err := r.listener.Accept()
		want(t, errors.Is(err, net.ErrClosed), true)
	}
}

func TestABodyThatBreaksOffIsNotTaken(t *testing.T) {
	r := openRig(t, "").start()
	for length, status := range map[int]int{4: 200, 5: 400} {
		conn := r.begin(length, "a\nb\n")
		must(t, conn.CloseWrite())
		wantAnswer(t, answerOn(conn), status, "")
	}
	want(t, r.taken(), "a|b")
}

func TestAPromisedLengthReservesNoMemory(t *testing.T) {
	r := openRig(t, "").start()
	for range 20 {
		r.begin(8<<20, "a")
	}
	kafkatest.Eventually(t, "the senders", func() bool { return r.budget.Left() == 64<<20-20*(2<<10) })
	want(t, r.post("b"), "200")
}

func TestASlowSenderGivesWayWhenMemoryRunsOut(t *testing.T) {
	t.Parallel()
	r := openRig(t, "")
	r.budget = budget.New(1001)
	r.start()
	slow := r.begin(1000, "slow\n")
	kafkatest.Eventually(t, "the slow sender", func() bool { return r.budget.Left() == 0 })
	kafkatest.Eventually(t, "room for another", func() bool { return r.post("quick") == "200" })
	wantAnswer(t, answerOn(slow), 503, "comes slowly")
	want(t, r.taken(), "quick")
	want(t, r.budget.Left(), 1001)
}

func TestBodiesThatWaitAreBounded(t *testing.T) {
	r := openRig(t, "")
	r.room, r.budget = make(chan error), budget.New(10)
	r.start()
	first := r.postLater("first")
	kafkatest.Eventually(t, "a blocked Send", func() bool { return r.sends.Load() == 1 })
	second := r.postLater("second")
	kafkatest.Eventually(t, "a waiting body", func() bool { return r.budget.Left() < 10 })
	wantAnswer(t, r.post("third"), 503, "too many requests")
	close(r.room)
	want(t, <-first+<-second, "200200")
	want(t, r.taken(), "first|second")
}

func TestOnlyTheTokenThatTheFileHasNowIsLetIn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("old\n"), 0o600))
	r := openRig(t, "token_file: "+file).start()
	want(t, r.post("a", "Authorization: Bearer old"), "200")
	must(t, os.WriteFile(file, []byte("new\n"), 0o600))
	for _, header := range []string{"", "Authorization: Bearer old", "Authorization: Bearer", "Authorization: Basic new"} {
		wantAnswer(t, r.post("b", header), 401, "Bearer TOKEN")
	}
	want(t, r.post("c", "Authorization: bearer new"), "200")
	must(t, os.WriteFile(file, []byte(" \n"), 0o600))
	wantAnswer(t, r.post("d", "Authorization: Bearer"), 503, "token")
	must(t, os.Remove(file))
	wantAnswer(t, r.post("d"), 503, "token")
	want(t, r.taken(), "a|c")
}

func TestAnEmptyTokenDoesNotLetEveryoneIn(t *testing.T) {
	for _, settings := range []string{"token: ''", "token: ' '", "token: ", "token_file: missing"} {
		if _, err := configure(settings); err == nil {
			t.Errorf("%q is allowed", settings)
		}
	}
}
