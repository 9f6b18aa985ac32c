package console

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/broker"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/status"
)

const markup = `<img src=x onerror="alert(1)">/&?#%`

// rig is a running console, whose every answer is checked against openapi.json.
type rig struct {
	*kafkatest.Cluster
	t       *testing.T
	url     string
	schemas *jsonschema.Compiler
	// router finds a request's path in the description.
	router *http.ServeMux
}

func newRig(t *testing.T, c *kafkatest.Cluster, reports string) *rig {
	t.Helper()
	r := &rig{Cluster: c, t: t, schemas: jsonschema.NewCompiler(), router: http.NewServeMux()}
	spec, err := jsonschema.UnmarshalJSON(bytes.NewReader(description))
	kafkatest.Check(t, err)
	r.schemas.AssertFormat()
	kafkatest.Check(t, r.schemas.AddResource("urn:api", spec))
	for path := range (value{spec}).at("paths").any.(object) {
		r.router.Handle(path, http.NotFoundHandler())
	}
	var stop func()
	r.url, stop, err = Start(Options{Kafka: settingsOf(c.Brokers), Listen: "127.0.0.1:0", ReportTopic: reports, Interval: 200 * time.Millisecond})
	kafkatest.Check(t, err)
	t.Cleanup(stop)
	return r
}

func settingsOf(brokers string) *kafka.Settings {
	return &kafka.Settings{Brokers: []kafka.Address{kafka.Address(brokers)}}
}

// onBoth runs a test on Apache Kafka and on the demo's broker, both of which create a topic that is asked for.
func onBoth(t *testing.T, test func(*testing.T, *kafkatest.Cluster)) {
	t.Parallel()
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		test(t, kafkatest.Connect(t, kafkatest.Real(t)))
	})
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		fake, err := broker.Start("127.0.0.1:0", "")
		kafkatest.Check(t, err)
		t.Cleanup(fake.Close)
		test(t, kafkatest.Connect(t, fake.ListenAddrs()[0]))
	})
}

func (r *rig) ask(path string) (int, value) {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.url+"/api/"+path, nil)
	kafkatest.Check(r.t, err)
	resp, err := http.DefaultClient.Do(req)
	kafkatest.Check(r.t, err)
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	kafkatest.Check(r.t, err)
	place := "/components/responses/Error"
	if _, pattern := r.router.Handler(req); resp.StatusCode == http.StatusOK {
		place = "/paths/" + url.PathEscape(strings.ReplaceAll(pattern, "/", "~1")) + "/get/responses/200"
	}
	schema, err := r.schemas.Compile("urn:api#" + place + "/content/application~1json/schema")
	kafkatest.Check(r.t, err)
	var answer any
	kafkatest.Check(r.t, json.Unmarshal(body, &answer))
	if err := schema.Validate(answer); err != nil {
		r.t.Fatalf("%s is not as described: %v", path, err)
	}
	return resp.StatusCode, value{answer}
}

func (r *rig) get(path string) value {
	r.t.Helper()
	return r.want(path, http.StatusOK)
}

func (r *rig) want(path string, status int) value {
	r.t.Helper()
	got, answer := r.ask(path)
	if got != status {
		r.t.Fatalf("%s has status %d, not %d: %v", path, got, status, answer)
	}
	return answer
}

// await returns the first answer for which something holds.
func (r *rig) await(path string, holds func(value) bool) (answer value) {
	r.t.Helper()
	var held bool
	defer func() {
		if !held {
			r.t.Logf("the last answer: %.2000s", answer)
		}
	}()
	kafkatest.Eventually(r.t, path+" is as expected", func() bool {
		var status int
		status, answer = r.ask(path)
		held = status == http.StatusOK && holds(answer)
		return held
	})
	return answer
}

func report(c *kafkatest.Cluster, topic string, reports ...status.Report) {
	var records []*kgo.Record
	for _, r := range reports {
		text, _ := json.Marshal(r) // a report always can be
		records = append(records, &kgo.Record{Topic: topic, Partition: status.Partition, Key: []byte(r.ID), Value: text, Timestamp: r.Time})
	}
	c.Produce(c.Peer(), records...)
}

// value is a part of an answer.
type value struct{ any }

// at follows a path such as groups.0.lag, and is nil where there is nothing.
func (v value) at(path string) value {
	for step := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(step); err == nil && i < len(v.list()) {
			v = v.list()[i]
		} else {
			fields, _ := v.any.(object)
			v = value{fields[step]}
		}
	}
	return v
}

func (v value) list() (list []value) {
	elements, _ := v.any.([]any)
	for _, e := range elements {
		list = append(list, value{e})
	}
	return list
}

// with returns the first element of a list that has this field.
func (v value) with(field, wanted string) value {
	for _, e := range v.list() {
		if e.is(field, wanted) {
			return e
		}
	}
	return value{}
}

func (v value) is(path, wanted string) bool { return v.at(path).String() == wanted }

func (v value) number(path string) float64 {
	n, _ := v.at(path).any.(float64)
	return n
}

// String returns a string as it is, and all else as JSON.
func (v value) String() string {
	if text, ok := v.any.(string); ok {
		return text
	}
	text, _ := json.Marshal(v.any) // it came from JSON
	return string(text)
}

// expect takes paths, each followed by its value.
func (v value) expect(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !v.is(pairs[i], pairs[i+1]) {
			t.Errorf("%s is %s, not %s", pairs[i], v.at(pairs[i]), pairs[i+1])
		}
	}
}
