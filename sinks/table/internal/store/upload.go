package store

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/minio/minio-go/v7"
)

// maxFile is the most that S3 takes or copies in one request.
const maxFile = 5 << 30

// An upload waits on the local disk until it is whole. So hundreds can be open at once with no memory
// for their parts, and one that fails can be sent again.
type upload struct {
	bucket *bucket
	name   string
	file   *os.File
	size   int64
	sum    hash.Hash
}

func (b *bucket) Create(name string) (Writer, error) {
	if b.scratch != "" {
		if err := os.MkdirAll(b.scratch, 0o700); err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp(b.scratch, "millrace-upload-")
	if err != nil {
		return nil, fmt.Errorf("keep a file until it is uploaded: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &upload{bucket: b, name: name, file: file, sum: md5.New()}, nil
}

func (u *upload) Write(p []byte) (int, error) {
	if u.size+int64(len(p)) > maxFile {
		return 0, errors.New("a file in a bucket may have 5 GiB: close files at a smaller size")
	}
	n, err := u.file.Write(p)
	u.size += int64(n)
	u.sum.Write(p[:n])
	return n, err
}

func (u *upload) Finish(ctx context.Context) error {
	b := u.bucket
	_, err := b.client.PutObject(ctx, b.name, b.prefix+u.name, io.NewSectionReader(u.file, 0, u.size), u.size,
		base64.StdEncoding.EncodeToString(u.sum.Sum(nil)), "", minio.PutObjectOptions{DisableContentSha256: true})
	if err != nil {
		return b.explain("write", u.name, err)
	}
	u.Abort()
	return nil
}

func (u *upload) Abort() { _ = u.file.Close() }
