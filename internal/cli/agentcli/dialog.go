package agentcli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// dialog asks questions on a terminal.
type dialog struct {
	ctx context.Context
	in  *bufio.Scanner
	out io.Writer
}

func newDialog(ctx context.Context, in io.Reader, out io.Writer) *dialog {
	return &dialog{ctx, bufio.NewScanner(in), out}
}

// ask repeats a question until check takes the answer. An empty one stands for usual.
func (d *dialog) ask(question, usual string, check func(string) error) (string, error) {
	if usual != "" {
		question += " [" + usual + "]"
	}
	for {
		fmt.Fprintf(d.out, "%s: ", question)
		answer, err := d.readLine()
		if err != nil {
			fmt.Fprintln(d.out)
			return "", err
		}
		answer = cmp.Or(unquote(strings.TrimSpace(answer)), usual)
		if err = check(answer); err == nil {
			return answer, nil
		}
		fmt.Fprintf(d.out, "  %v\n", err)
	}
}

// unquote drops the quotes that a shell would need.
func unquote(answer string) string {
	if n := len(answer); n >= 2 && answer[0] == answer[n-1] && strings.ContainsRune(`'"`, rune(answer[0])) {
		return answer[1 : n-1]
	}
	return answer
}

// confirm takes anything but a yes for a no.
func (d *dialog) confirm(question string) (bool, error) {
	answer, err := d.ask(question+" [y/N]", "", func(string) error { return nil })
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

// readLine gives up on Ctrl-C, which ends the context but not a read. The dialog is of no use after an error.
func (d *dialog) readLine() (string, error) {
	scanned := make(chan bool, 1)
	go func() { scanned <- d.in.Scan() }()
	select {
	case ok := <-scanned:
		if ok {
			return d.in.Text(), nil
		}
	case <-d.ctx.Done():
	}
	return "", errors.New("no answer, so nothing is written")
}
