// Package s3test runs SeaweedFS, a real S3 server, for tests. It listens on 127.0.0.1 only, and calls nobody.
package s3test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// What every Server has.
const (
	Bucket    = "tables"
	Region    = "us-east-1"
	AccessKey = "test-access"
	SecretKey = "test-secret"
)

const startTimeout = 90 * time.Second

// A Server has one bucket, which is empty at first.
type Server struct {
	// Endpoint is a URL.
	Endpoint string
	Client   *minio.Client
}

// Start returns a server that can be written to, and ends with the test. That takes 16 seconds, nearly all idle,
// so call t.Parallel first, and give subtests a prefix each.
func Start(t testing.TB) *Server {
	t.Helper()
	weed := program(t)
	dir := t.TempDir()
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.electionTimeout=200ms", "-master.heartbeatInterval=20ms",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		// No flag moves this socket, and a killed server leaves it.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1])) })
	}
	var log bytes.Buffer
	cmd := exec.Command(weed, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir}, &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	alive, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	stop := func() {
		_ = cmd.Process.Kill()
		<-alive.Done()
	}
	t.Cleanup(stop)

	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: Region, MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(alive, startTimeout)
	defer cancel()
	for err := prepare(ctx, client); err != nil; err = prepare(ctx, client) {
		if ctx.Err() != nil {
			stop()
			t.Fatalf("SeaweedFS did not start: %v\n%s", err, &log)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return &Server{Endpoint: "http://" + address, Client: client}
}

// prepare makes the bucket, and writes to it twice: once it has a volume, the master holds writes back until it
// has led for 15 seconds.
func prepare(ctx context.Context, client *minio.Client) error {
	err := client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
	if err != nil && !strings.HasPrefix(minio.ToErrorResponse(err).Code, "BucketAlready") {
		return err
	}
	for range 2 {
		if _, err := client.PutObject(ctx, Bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	return client.RemoveObject(ctx, Bucket, "ready", minio.RemoveObjectOptions{})
}

// Settings returns the value of a table sink's setting s3, in YAML on one line.
func (s *Server) Settings(prefix string) string {
	return fmt.Sprintf("{url: %q, endpoint: %q, region: %s, access_key: %s, secret_key: %s}",
		"s3://"+Bucket+"/"+prefix, s.Endpoint, Region, AccessKey, SecretKey)
}

// Download copies all that is under a prefix to a new folder, and returns that.
func (s *Server) Download(t testing.TB, prefix string) string {
	t.Helper()
	dir := t.TempDir()
	for object := range s.Client.ListObjectsIter(t.Context(), Bucket, minio.ListObjectsOptions{Prefix: prefix + "/", Recursive: true}) {
		if object.Err != nil {
			t.Fatal(object.Err)
		}
		if strings.HasSuffix(object.Key, "/") {
			continue
		}
		to := filepath.Join(dir, strings.TrimPrefix(object.Key, prefix))
		err := s.Client.FGetObject(t.Context(), Bucket, object.Key, to, minio.GetObjectOptions{})
		if err != nil && minio.ToErrorResponse(err).Code != "NoSuchKey" { // a writer may be at work
			t.Fatal(err)
		}
	}
	return dir
}

func program(t testing.TB) string {
	t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	var problem bytes.Buffer
	cmd := exec.Command(filepath.Join(filepath.Dir(string(bytes.TrimSpace(module))), "scripts", "seaweedfs"))
	cmd.Stderr = &problem
	path, err := cmd.Output()
	if err != nil {
		kafkatest.Skip(t, fmt.Sprintf("SeaweedFS (%v: %s)", err, bytes.TrimSpace(problem.Bytes())))
	}
	return string(bytes.TrimSpace(path))
}

// freePorts picks below the ephemeral range, so that no client takes one before the server listens.
func freePorts(t testing.TB, n int) []int {
	t.Helper()
	var ports []int
	for tries := 0; len(ports) < n; tries++ {
		port := 10000 + rand.IntN(2000) // and below those of the end-to-end tests
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer func() { _ = listener.Close() }()
			ports = append(ports, port)
		} else if tries > 1000 {
			t.Fatal(err)
		}
	}
	return ports
}
