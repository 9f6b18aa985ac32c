package table

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-io/millrace/sinks/table/internal/columns"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// DDL returns Hive's statements for what has been written, as a table of that name. location, unless empty,
// is where Hive finds the files. It changes nothing.
func (s *Settings) DDL(ctx context.Context, name, location string) (string, error) {
	place, err := store.Open(&s.Place, "")
	if err != nil {
		return "", err
	}
	defer place.Close()
	l := &ledger.Ledger{Store: place}
	// The schema is read last, so that it covers every file that was listed.
	folders, err := l.Folders(ctx)
	if err != nil {
		return "", err
	}
	schema, _, err := newSchemas(&s.Shape, l).read(ctx)
	if err != nil {
		return "", err
	}
	if schema == nil {
		return "", fmt.Errorf("nothing has been written to %s, so its columns are not known yet: run the sink first", place.Location(""))
	}
	return columns.DDL(schema, name, cmp.Or(location, place.Location("")), folders)
}
