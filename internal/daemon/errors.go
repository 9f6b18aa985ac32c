package daemon

import "errors"

type misconfigured struct{ error }

func (m misconfigured) Unwrap() error { return m.error }

// Misconfigured marks an error that a restart cannot mend, only a change of the command or its file.
func Misconfigured(err error) error { return misconfigured{err} }

// IsMisconfigured reports whether err has that mark.
func IsMisconfigured(err error) bool {
	_, marked := errors.AsType[misconfigured](err)
	return marked
}
