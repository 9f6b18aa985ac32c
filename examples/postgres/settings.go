package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// idColumn holds what makes a replayed event the same as before.
const idColumn = "event_id"

type settings struct {
	URL          component.Secret `yaml:"url" required:"true" help:"The server, as libpq takes it: postgres://user@host/database?sslmode=verify-full."`
	Password     component.Secret `yaml:"password" help:"The user's password."`
	PasswordFile string           `yaml:"password_file" path:"file" help:"A file with the password, which is read for each connection."`
	Schema       string           `yaml:"schema" help:"The table's schema. The default follows the user's search_path."`
	Table        string           `yaml:"table" required:"true" help:"The table's exact name."`
	Columns      []column         `yaml:"columns" help:"The columns to fill. The default is time, and event with the whole event as jsonb."`
	Create       bool             `yaml:"create" help:"Create the table if it does not exist."`
	Deduplicate  bool             `yaml:"deduplicate" default:"true" help:"Fill the unique uuid column event_id, so that a replay adds no rows."`
}

type column struct {
	Name  string `yaml:"name" required:"true" help:"The column's exact name."`
	Field string `yaml:"field" help:"The field that fills it; body, key and time are the event's own, and * is the whole event as JSON. The default is the column's name."`
	Type  string `yaml:"type" default:"text" enum:"text,bigint,double precision,numeric,boolean,timestamptz,inet,uuid,jsonb,bytea" help:"Its type in a table that is created. For one that exists, only jsonb and bytea need be given."`
}

func (s *settings) columns() []column {
	if len(s.Columns) > 0 {
		return s.Columns
	}
	return []column{{Name: "time", Type: "timestamptz"}, {Name: "event", Field: component.AnyField, Type: "jsonb"}}
}

func (c column) path() (event.Path, error) {
	if c.Field == "" || c.Field == component.AnyField {
		return event.Field(c.Name), nil
	}
	return event.ParsePath(c.Field)
}

// Validate has the rules that tags cannot state.
func (s *settings) Validate() error {
	faults := []error{checkName("schema", s.Schema), checkName("table", s.Table)}
	if _, err := s.parseURL(); err != nil {
		faults = append(faults, err)
	}
	if s.Password != "" && s.PasswordFile != "" {
		faults = append(faults, component.Invalid("password_file", "give either password or password_file"))
	}
	taken := map[string]bool{idColumn: s.Deduplicate}
	for i, c := range s.Columns {
		setting := fmt.Sprintf("columns[%d]", i)
		faults = append(faults, checkName(setting+".name", c.Name))
		if taken[c.Name] {
			faults = append(faults, component.Invalid(setting+".name", "the column %q is filled already", c.Name))
		}
		taken[c.Name] = true
		if _, err := c.path(); err != nil {
			faults = append(faults, component.Invalid(setting+".field", "%v", err))
		}
	}
	return errors.Join(faults...)
}

// checkName refuses what PostgreSQL would silently shorten.
func checkName(setting, name string) error {
	if len(name) > 63 || strings.ContainsRune(name, 0) {
		return component.Invalid(setting, "a name in PostgreSQL has 63 bytes at most, and no NUL")
	}
	return nil
}

// Describe tells `millrace check` what the sink promises.
func (s *settings) Describe() component.Description {
	if s.Deduplicate {
		return component.Description{Guarantee: "at least once, and a replay adds no rows"}
	}
	return component.Description{Guarantee: "at least once"}
}

func (s *settings) parseURL() (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(string(s.URL))
	if file, ok := errors.AsType[*os.PathError](err); ok {
		return nil, component.Invalid("url", "%v", file)
	}
	if err != nil { // it quotes the URL, which may hold the password
		return nil, component.Invalid("url", "write it like postgres://user@host:5432/database?sslmode=require, with special characters percent-encoded")
	}
	return config, nil
}

func (s *settings) connection() (*pgconn.Config, error) {
	config, err := s.parseURL()
	if err != nil {
		return nil, err
	}
	if s.Password != "" {
		config.Password = string(s.Password)
	}
	if s.PasswordFile != "" {
		text, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			return nil, fmt.Errorf("read password_file: %w", err)
		}
		config.Password = strings.TrimRight(strings.TrimPrefix(string(text), "\ufeff"), "\r\n")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}
