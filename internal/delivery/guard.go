package delivery

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

var errPanic = errors.New("panic")

// Guard calls a component's code, and returns its panic as an error that says where it was.
func Guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v, in %s", errPanic, cause, panicPlace())
		}
	}()
	return call()
}

// panicPlace names the innermost calls of a goroutine that is panicking, without the runtime's own.
func panicPlace() string {
	const shown = 3
	var calls [16]uintptr
	frames := runtime.CallersFrames(calls[:runtime.Callers(3, calls[:])])
	var places []string
	for more := true; more && len(places) < shown; {
		var f runtime.Frame
		if f, more = frames.Next(); !strings.HasPrefix(f.Function, "runtime.") {
			places = append(places, fmt.Sprintf("%s (%s:%d)", filepath.Base(f.Function), filepath.Base(f.File), f.Line))
		}
	}
	return strings.Join(places, ", called by ")
}
