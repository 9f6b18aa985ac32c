package main

import (
	"fmt"
	"strings"
)

// statements is all the SQL for one table.
type statements struct {
	// prepare readies a connection, and fails if the table will not do.
	prepare []string
	copy    string
	// stage, copyStaged and merge make one transaction, which leaves out the rows that are there already.
	stage, copyStaged, merge string
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func newStatements(s *settings) statements {
	table := quote(s.Table)
	if s.Schema != "" {
		table = quote(s.Schema) + "." + table
	}
	var names, definitions []string
	if s.Deduplicate {
		names, definitions = []string{idColumn}, []string{idColumn + " uuid UNIQUE"}
	}
	for _, c := range s.columns() {
		names, definitions = append(names, quote(c.Name)), append(definitions, quote(c.Name)+" "+c.Type)
	}
	list := strings.Join(names, ", ")
	const staged, skipping = "pg_temp.millrace_staged", " ON CONFLICT (" + idColumn + ") DO NOTHING"
	sql := statements{
		// Without this a commit would be confirmed before it is on disk.
		prepare:    []string{"SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'"},
		copy:       fmt.Sprintf("COPY %s (%s) FROM STDIN", table, list),
		stage:      fmt.Sprintf("BEGIN; CREATE TEMPORARY TABLE %s ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA", staged, list, table),
		copyStaged: fmt.Sprintf("COPY %s FROM STDIN", staged),
		merge:      fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM %s%s; COMMIT", table, list, staged, skipping),
	}
	if s.Create {
		sql.prepare = append(sql.prepare, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, strings.Join(definitions, ", ")))
	}
	if s.Deduplicate {
		// This fails unless the id is unique, without which every replay would add rows.
		sql.prepare = append(sql.prepare, fmt.Sprintf("INSERT INTO %s (%s) SELECT NULL WHERE false%s", table, idColumn, skipping))
	}
	return sql
}
