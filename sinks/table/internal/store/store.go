// Package store is where a table's files lie: a folder, or an S3-compatible bucket.
//
// Invariants:
//   - Names are relative to the table, with slashes between their parts.
//   - What Put and Publish make is whole from the moment that it has its name, and durable when they return.
//   - Each call is one attempt. After an error it may have taken effect or not, and it is safe to repeat
//     unless Hopeless says otherwise.
//   - Credentials and the region come from the settings alone.
package store

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
)

// Private is the folder of all that is not the table's data. Hive, Spark and Trino skip it for its first sign.
const Private = "_millrace"

var (
	// ErrExists is Put's answer if the name is taken, perhaps by an earlier attempt of the same caller.
	ErrExists = errors.New("it exists already")
	// ErrNotFound is Get's answer if nothing has the name.
	ErrNotFound = errors.New("it does not exist")
)

// A Store may be used from several goroutines.
type Store interface {
	// Create starts a file that is to be published. Its name must be under Private, and never used again.
	Create(name string) (Writer, error)
	// Sync makes finished files durable, all together.
	Sync(ctx context.Context, names []string) error
	// Publish gives finished files their final names. One that is no longer staged counts as published.
	Publish(ctx context.Context, moves []Move) error

	// Put creates a small file only if there is none of that name.
	Put(ctx context.Context, name string, data []byte) error
	// Get reads a small file.
	Get(ctx context.Context, name string) ([]byte, error)
	// Exists reports whether there is such a file.
	Exists(ctx context.Context, name string) (bool, error)
	// List visits the files in a folder and below it, in any order. "" is the table's own.
	List(ctx context.Context, folder string, visit func(Entry)) error
	// Vacant returns those of the folders that have no data file.
	Vacant(ctx context.Context, folders []string) ([]string, error)
	// Delete removes files in the order given, and stops at an error. A missing one is none.
	Delete(ctx context.Context, names ...string) error
	// Tidy removes a folder that has only empty folders in it, if it can.
	Tidy(folder string)

	// Location returns a name as readers write it: an absolute path, or s3://bucket/prefix/name.
	Location(name string) string
	// Close lets go of idle connections.
	Close()
}

// A Writer takes one file, and keeps none of it in memory, so it is best given large pieces. It holds one
// descriptor until Finish succeeds or Abort is called. After an error from Write, only Abort is of use.
type Writer interface {
	io.Writer
	// Finish ends the file.
	Finish(ctx context.Context) error
	// Abort lets go of the file. What has reached the store stays until it is deleted.
	Abort()
}

// A Move is a file's name before and after it is published.
type Move struct {
	Staged string `json:"staged"`
	Final  string `json:"final"`
}

// An Entry is a file in a listing.
type Entry struct {
	Name     string
	Modified time.Time
}

// Hidden reports whether readers skip a file of this base name.
func Hidden(base string) bool { return base == "" || base[0] == '_' || base[0] == '.' }

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

// Hopeless reports whether the call that returned err must not be repeated.
func Hopeless(err error) bool { return errors.As(err, new(hopeless)) }

// atOnce is how many requests or syncs one call has under way.
const atOnce = 16

// each calls do for 0 to n-1, several at a time, and starts no more after an error. Those under way
// are left to end, so that no more is in doubt than has to be.
func each(ctx context.Context, n int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(i)
		})
	}
	return group.Wait()
}

func vacant(ctx context.Context, folders []string, occupied func(folder string) (bool, error)) ([]string, error) {
	has := make([]bool, len(folders))
	err := each(ctx, len(folders), func(i int) (err error) {
		has[i], err = occupied(folders[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	var found []string
	for i, folder := range folders {
		if !has[i] {
			found = append(found, folder)
		}
	}
	return found, nil
}
