package parse

import (
	"errors"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/jsontext"
)

// jsonFormat makes a field of each member of an object.
type jsonFormat struct {
	jsontext.Reader
	fields members
}

func (*jsonFormat) names() []string { return nil }

func (j *jsonFormat) parse(text []byte, e event.Event) error {
	if j.First(text) != '{' {
		if _, err := j.Value(text); err != nil {
			return err
		}
		return errors.New("the JSON is not an object: set target to put it in a field")
	}
	defer j.fields.reset()
	if err := j.Members(text, j.fields.add); err != nil {
		return err
	}
	j.fields.setOn(e)
	return nil
}
