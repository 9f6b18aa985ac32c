package console

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

func TestSaysWhatIsWrongWhileKafkaIsAway(t *testing.T) {
	t.Parallel()
	e := kafkatest.Embed(t, 3)
	topic := e.Topic(3)
	e.Down.Store(true)
	r := newRig(t, e.Cluster, "reports")
	r.await("overview", func(v value) bool { return strings.Contains(v.at("error").String(), "127.0.0.1") }).expect(t, "connected", "false")
	r.want("topics", http.StatusServiceUnavailable)
	r.want("topics/"+topic+"/messages", http.StatusBadGateway)
	r.await("fleet", func(v value) bool { return strings.Contains(v.at("warnings").String(), "cannot be read") })

	e.Down.Store(false)
	r.await("overview", func(v value) bool { return v.is("connected", "true") }).expect(t, "brokers", "3", "partitions", "3")
	r.await("fleet", func(v value) bool { return v.is("warnings", "[]") })

	e.Down.Store(true)
	r.await("topics/"+topic, func(v value) bool { return strings.Contains(v.at("warnings").String(), "Kafka is away") }).expect(t, "topic.partitions", "3")
}

func TestShowsTheRestWhereAPartIsForbiddenAndNeverASecret(t *testing.T) {
	t.Parallel()
	e := kafkatest.Embed(t, 1)
	topic := e.Topic(1)
	e.Fake.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		e.Fake.KeepControl()
		switch resp := req.ResponseKind().(type) {
		case *kmsg.DescribeLogDirsResponse:
			return resp, nil, true
		case *kmsg.ListGroupsResponse:
			resp.ErrorCode = kerr.ClusterAuthorizationFailed.Code
			return resp, nil, true
		case *kmsg.DescribeConfigsResponse:
			resp.Resources = []kmsg.DescribeConfigsResponseResource{{Configs: []kmsg.DescribeConfigsResponseResourceConfig{
				{Name: "marked", Value: new("hunter2"), IsSensitive: true}, {Name: "unmarked.password", Value: new("hunter2")},
			}}}
			if req.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceType == kmsg.ConfigResourceTypeTopic {
				resp.Resources[0].ErrorCode = kerr.TopicAuthorizationFailed.Code
			}
			return resp, nil, true
		}
		return nil, nil, false
	})
	r := newRig(t, e.Cluster, "reports")
	detail := r.await("topics/"+topic, func(value) bool { return true })
	detail.expect(t, "partitions.0.end", "0", "settings", "[]", "topic.size_bytes", "null")
	for _, cause := range []string{"groups", "Describe on the cluster", "DescribeConfigs on the topic"} {
		if !strings.Contains(detail.at("warnings").String(), cause) {
			t.Errorf("%q is not in %v", cause, detail.at("warnings"))
		}
	}
	r.get("brokers/0").expect(t, "settings.0.sensitive", "true", "settings.0.value", "null", "settings.1.sensitive", "true", "settings.1.value", "null")
}

func TestAThousandTopicsTakeAFewRequests(t *testing.T) {
	t.Parallel()
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("topic-", i)
	}
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, names...))
	kafkatest.Check(t, err)
	t.Cleanup(fake.Close)
	var requests atomic.Int64
	fake.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		// The reader of reports, which names its topic, keeps a pace of its own.
		if m, ok := req.(*kmsg.MetadataRequest); req.Key() != kmsg.ApiVersions.Int16() && (!ok || len(m.Topics) == 0) {
			requests.Add(1)
		}
		return nil, nil, false
	})
	r := newRig(t, kafkatest.Connect(t, fake.ListenAddrs()[0]), "reports")
	r.await("topics", func(v value) bool { return len(v.at("topics").list()) == len(names) })
	made := requests.Load()
	if samples := int64(len(r.get("overview").at("history").list())) + 2; made > 10*samples {
		t.Errorf("%d measurements have made %d requests", samples, made)
	}
}

func TestRefusesAReadWhenAllPlacesAreTaken(t *testing.T) {
	t.Parallel()
	a := &api{reads: make(chan struct{}, 1)}
	ctx, answered := context.WithCancel(t.Context())
	req := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/topics/logs/messages", nil)
	req.SetPathValue("topic", "logs")
	w := httptest.NewRecorder()
	_, err := read(req, a.reads, time.Second, func(context.Context) (any, error) {
		a.routes().ServeHTTP(w, req)
		return nil, nil
	})
	if err != nil || w.Code != http.StatusTooManyRequests || len(a.reads) != 1 {
		t.Errorf("status %d, error %v, and %d places taken before the answer is written", w.Code, err, len(a.reads))
	}
	answered()
	kafkatest.Eventually(t, "the place to be free", func() bool { return len(a.reads) == 0 })
}

func TestLetsInOnlyThoseWhoMayLook(t *testing.T) {
	t.Parallel()
	cluster := settingsOf(kafkatest.Embed(t, 1).Brokers)
	if _, _, err := Start(Options{Kafka: cluster, Listen: "0.0.0.0:0"}); err == nil || !strings.Contains(err.Error(), "password or token") {
		t.Errorf("with no secret on all addresses: %v", err)
	}
	open, stop, err := Start(Options{Kafka: cluster, Listen: "127.0.0.1:0"})
	kafkatest.Check(t, err)
	defer stop()
	guarded, stop, err := Start(Options{Kafka: cluster, Listen: "127.0.0.1:0", Secret: func() (string, error) { return "sesame", nil }})
	kafkatest.Check(t, err)
	defer stop()
	for _, c := range []struct {
		method, url, host, password string
		status                      int
	}{
		{"GET", open + "/", "", "", 200},
		{"GET", open + "/api/overview", "rebound.example", "", 403},
		{"DELETE", open + "/api/topics/logs", "", "", 405},
		{"GET", guarded + "/", "", "", 401},
		{"GET", guarded + "/api/overview", "", "wrong", 401},
		{"GET", guarded + "/api/overview", "console.example", "sesame", 200},
	} {
		req, err := http.NewRequestWithContext(t.Context(), c.method, c.url, nil)
		kafkatest.Check(t, err)
		req.Host = c.host
		req.SetBasicAuth("anyone", c.password)
		resp, err := http.DefaultClient.Do(req)
		kafkatest.Check(t, err)
		kafkatest.Check(t, resp.Body.Close())
		policy := resp.Header.Get("Content-Security-Policy")
		if resp.StatusCode != c.status || resp.Header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(policy, "default-src 'self';") || !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%+v: status %d, headers %v", c, resp.StatusCode, resp.Header)
		}
	}
}
