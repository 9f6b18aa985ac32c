// Package guard turns a panic in a component into an error.
package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrPanic is in the error of a call that has panicked.
var ErrPanic = errors.New("panic")

type panicked struct{ error }

func (panicked) Is(target error) bool { return target == ErrPanic }

// Panicked marks an error as a panic that was caught elsewhere.
func Panicked(err error) error { return panicked{err} }

// Call calls a component's code, and returns its panic as an error that says where it was.
func Call(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v, in %s", ErrPanic, cause, panicPlace())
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
