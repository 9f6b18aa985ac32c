package lines

import (
	"bytes"
	"slices"
)

// A rule reports whether a line joins the one before it, and where in a stack trace it leaves off.
type rule func(before trace, text []byte) (joins bool, after trace)

// trace is a place in a stack trace. The numbers are stored in State, and never change.
type trace uint8

const (
	outside    trace = iota
	inMessage        // after the line that names an exception or a panic
	inFrames         // among the calls
	afterChain       // after Python's sentence between two tracebacks
)

func (m *Multiline) rule() rule {
	switch {
	case m.FirstLine != nil:
		return func(_ trace, text []byte) (bool, trace) { return !m.FirstLine.Match(text), outside }
	case m.Continuation != nil:
		return func(_ trace, text []byte) (bool, trace) { return m.Continuation.Match(text), outside }
	case m.Preset == "java":
		return javaRule
	case m.Preset == "python":
		return pythonRule
	default:
		return goRule
	}
}

func javaRule(before trace, text []byte) (bool, trace) {
	switch unindented := bytes.TrimLeft(text, " \t"); {
	case hasPrefix(unindented, "Caused by: ", "Suppressed: "):
		return true, inMessage
	case len(unindented) < len(text) && hasPrefix(unindented, "at ", "... "):
		return true, inFrames
	case blankOrIndented(text):
		return true, before
	case hasPrefix(text, "Exception in thread "):
		return false, inMessage
	case namesThrowable(text):
		// Straight after another trace, it has no log line of its own to join.
		return before != inFrames, inMessage
	case before == inMessage && !looksLogged(text):
		return true, inMessage
	}
	return false, outside
}

// namesThrowable recognizes "java.io.IOException", alone or before a colon.
func namesThrowable(text []byte) bool {
	n := 0
	for n < len(text) && (isLetter(text[n]) || text[n] == '.' || text[n] == '$' || text[n] == '_' || n > 0 && isDigit(text[n])) {
		n++
	}
	dot := bytes.LastIndexByte(text[:n], '.')
	if dot < 1 || n < len(text) && text[n] != ':' {
		return false
	}
	class := text[dot+1 : n]
	return hasSuffix(class, "Exception") || bytes.Contains(class, []byte("Exception$")) ||
		hasSuffix(class, "Error") || hasSuffix(class, "Throwable") || hasSuffix(class, "Failure")
}

func pythonRule(before trace, text []byte) (bool, trace) {
	switch {
	case hasPrefix(text, "Traceback (most recent call last):"):
		return before == outside || before == afterChain, inFrames
	case hasPrefix(text, "During handling of the above exception", "The above exception was the direct cause"):
		return true, afterChain
	case hasPrefix(text, "Stack (most recent call last):"):
		return true, outside
	case blankOrIndented(text):
		return true, before
	case (before == inFrames || before == afterChain) && !looksLogged(text):
		return true, inMessage
	}
	return false, outside
}

func goRule(before trace, text []byte) (bool, trace) {
	switch {
	case hasPrefix(text, "panic: ", "fatal error: ", "runtime: ", "SIGQUIT: ", "SIGSEGV: ", "SIGABRT: "):
		// A crash has nothing to do with the line that happened to be logged last.
		return before == inMessage, inMessage
	case hasPrefix(text, "goroutine ") && hasSuffix(text, "]:"), string(text) == "runtime stack:":
		return true, inFrames
	case blankOrIndented(text):
		return true, before
	case before == inMessage && hasPrefix(text, "[signal ", "PC=", "signal arrived "):
		return true, inMessage
	case before == inFrames && (hasPrefix(text, "created by ", "...", "[originating from ", "exit status ") || isGoCall(text) || isRegister(text)):
		return true, inFrames
	}
	return false, outside
}

// isGoCall recognizes "main.(*T).run(0x1, {0x2, 0x3})".
func isGoCall(text []byte) bool {
	n := bytes.LastIndexByte(text, '(')
	if n < 1 || !hasSuffix(text, ")") || bytes.IndexByte(text[:n], ' ') >= 0 {
		return false
	}
	return bytes.IndexByte(text[:n], '.') > 0 || string(text[:n]) == "panic"
}

// isRegister recognizes "rax    0xca", with which a dump after a signal ends.
func isRegister(text []byte) bool {
	name, value, _ := bytes.Cut(text, []byte(" "))
	value = bytes.TrimLeft(value, " ")
	return len(name) <= len("rflags") && hasPrefix(value, "0x") && bytes.IndexByte(value, ' ') < 0
}

// looksLogged reports whether a line that is not empty starts as a logger's do: with a number, a
// bracket, a level, or a time of day near its start. It tells those from the free text of an exception.
func looksLogged(text []byte) bool {
	if isDigit(text[0]) || hasPrefix(text, "[", `{"`) {
		return true
	}
	word := text
	if n := slices.IndexFunc(text, func(c byte) bool { return !isLetter(c) }); n >= 0 {
		word = text[:n]
	}
	switch string(word) {
	case "TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "SEVERE", "FATAL", "CRITICAL":
		return true
	}
	for head := text[:min(len(text), 32)]; len(head) >= len("0:00:00"); head = head[1:] {
		if head[1] == ':' && head[4] == ':' && isDigit(head[0]) && isDigit(head[2]) && isDigit(head[3]) && isDigit(head[5]) {
			return true
		}
	}
	return false
}

func blankOrIndented(text []byte) bool { return len(text) == 0 || text[0] == ' ' || text[0] == '\t' }
func isDigit(c byte) bool              { return '0' <= c && c <= '9' }
func isLetter(c byte) bool             { return 'a' <= c|0x20 && c|0x20 <= 'z' }
