// Package stored has the forms in which bolts keep numbers and events in their state.
package stored

import (
	"errors"

	"github.com/millrace-io/millrace/component"
)

const numbersVersion = 1

// ErrUnreadable is the error for a value that this release has not written.
var ErrUnreadable = errors.New("the bolt's state is in a format that this release cannot read: run a newer Millrace")

// AppendNumbers starts a value. Its size depends only on how many numbers there are, so an update always fits.
func AppendNumbers(dst []byte, numbers ...int64) []byte {
	dst = append(dst, numbersVersion)
	for _, n := range numbers {
		dst = component.AppendOrdered(dst, n)
	}
	return dst
}

// CutNumbers reads what AppendNumbers wrote. A nil value, which is that of a missing key, leaves the numbers as they are.
func CutNumbers(value []byte, numbers ...*int64) (rest []byte, err error) {
	if value == nil {
		return nil, nil
	}
	if len(value) < 1+8*len(numbers) || value[0] != numbersVersion {
		return nil, ErrUnreadable
	}
	rest = value[1:]
	for _, n := range numbers {
		*n, rest = component.Ordered(rest), rest[8:]
	}
	return rest, nil
}
