package store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
)

type bucket struct {
	client       *minio.Core
	transport    *http.Transport
	name, prefix string
	scratch      string
	conditional  atomic.Bool // the server has been seen to honour If-None-Match
}

func (b *bucket) Location(name string) string {
	return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix+name, "/")
}

func (b *bucket) Close() { b.transport.CloseIdleConnections() }

func (*bucket) Tidy(string) {}

func (*bucket) Sync(context.Context, []string) error { return nil }

func (b *bucket) Publish(ctx context.Context, moves []Move) error {
	return each(ctx, len(moves), func(i int) error {
		m := moves[i]
		copied, err := b.client.CopyObject(ctx, b.name, b.prefix+m.Staged, b.name, b.prefix+m.Final, nil, minio.CopySrcOptions{}, minio.PutObjectOptions{})
		if err == nil && copied.ETag == "" { // S3 may fail after it has sent the status 200
			return b.explain("publish", m.Final, errors.New("the server did not confirm the copy"))
		}
		if err == nil {
			return b.Delete(ctx, m.Staged)
		}
		// Servers differ in what they say of a missing source.
		if staged, statErr := b.Exists(ctx, m.Staged); statErr == nil && !staged {
			return nil
		}
		return b.explain("publish", m.Final, err)
	})
}

// probe is written by whoever comes first, and refused to all after.
const probe = Private + "/probe"

func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	for tries := 0; !b.conditional.Load(); tries++ {
		if tries == 2 {
			return b.unconditional()
		}
		if err := b.put(ctx, probe, []byte("1\n")); errors.Is(err, ErrExists) {
			b.conditional.Store(true)
		} else if err != nil {
			return err
		}
	}
	return b.put(ctx, name, data)
}

func (b *bucket) unconditional() error {
	return hopeless{fmt.Errorf("%s does not honour conditional writes (If-None-Match: *), without which rows could land twice: "+
		"upgrade the server, let a proxy before it pass that header on, or write to a folder with path", b.client.EndpointURL())}
}

func (b *bucket) put(ctx context.Context, name string, data []byte) error {
	options := minio.PutObjectOptions{DisableContentSha256: true}
	options.SetMatchETagExcept("*")
	sum := md5.Sum(data)
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), base64.StdEncoding.EncodeToString(sum[:]), "", options)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusPreconditionFailed:
		return ErrExists
	case http.StatusNotImplemented:
		return b.unconditional()
	}
	return b.explain("write", name, err)
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, error) {
	body, _, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if noSuchKey(err) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, b.explain("read", name, err)
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	return data, b.explain("read", name, err)
}

// Exists asks for a listing, since the bare 404 that answers HEAD may as well come from a proxy that has lost its server.
func (b *bucket) Exists(ctx context.Context, name string) (found bool, err error) {
	err = b.list(ctx, name, 1, func(e Entry) bool {
		found = e.Name == name
		return false
	})
	return found, err
}

func (b *bucket) List(ctx context.Context, folder string, visit func(Entry)) error {
	return b.list(ctx, inside(folder), 1000, func(e Entry) bool {
		if !strings.HasSuffix(e.Name, "/") && e.Name != "" { // some tools mark folders so
			visit(e)
		}
		return true
	})
}

func (b *bucket) Vacant(ctx context.Context, folders []string) ([]string, error) {
	return vacant(ctx, folders, func(folder string) (found bool, err error) {
		err = b.list(ctx, inside(folder), 16, func(e Entry) bool {
			rest := strings.TrimPrefix(e.Name, inside(folder))
			found = !Hidden(rest) && !strings.Contains(rest, "/")
			return !found
		})
		return found, err
	})
}

func inside(folder string) string { return strings.TrimPrefix(folder+"/", "/") }

func (b *bucket) list(ctx context.Context, start string, page int, more func(Entry) bool) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + start, Recursive: true, MaxKeys: page}) {
		if object.Err != nil {
			return b.explain("list", start, object.Err)
		}
		if !more(Entry{strings.TrimPrefix(object.Key, b.prefix), object.LastModified}) {
			return nil
		}
	}
	return ctx.Err() // the library ends a listing without a word if ctx is done
}

func (b *bucket) Delete(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{}); err != nil && !noSuchKey(err) {
			return b.explain("delete", name, err)
		}
	}
	return nil
}

func noSuchKey(err error) bool { return minio.ToErrorResponse(err).Code == "NoSuchKey" }

var remedies = map[string]string{
	"NoSuchBucket":                 "create the bucket, or correct url",
	"InvalidAccessKeyId":           "check access_key",
	"SignatureDoesNotMatch":        "check secret_key and region",
	"AuthorizationHeaderMalformed": "check region",
	"PermanentRedirect":            "check endpoint and region",
	"RequestTimeTooSkewed":         "set this machine's clock",
	"AccessDenied":                 "the key must be allowed to list the bucket, and to get, put and delete under the prefix",
}

func (b *bucket) explain(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	if remedy, known := remedies[minio.ToErrorResponse(err).Code]; known {
		return fmt.Errorf("%s %s: %w (%s)", verb, b.Location(name), err, remedy)
	}
	return fmt.Errorf("%s %s: %w", verb, b.Location(name), err)
}
