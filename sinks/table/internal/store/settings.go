package store

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
)

// Settings say where a table lies. They are inlined in the sink's.
type Settings struct {
	Path string `yaml:"path" path:"file" help:"The table's folder. It is created if it is missing."`
	S3   *S3    `yaml:"s3" help:"In place of path: a bucket on a server that speaks S3."`
}

// S3 says where a bucket is, and how to get in.
type S3 struct {
	URL           string           `yaml:"url" required:"true" help:"The table's place, as s3://bucket/prefix. The bucket must exist."`
	Endpoint      string           `yaml:"endpoint" required:"true" help:"The server, such as https://s3.eu-west-1.amazonaws.com."`
	Region        string           `yaml:"region" required:"true" help:"The bucket's region. Servers that have none mostly take us-east-1."`
	AccessKey     component.Secret `yaml:"access_key" help:"The id of the access key."`
	AccessKeyFile string           `yaml:"access_key_file" path:"file" help:"In place of access_key: a file that holds it, and is read for each request."`
	SecretKey     component.Secret `yaml:"secret_key" help:"The secret of the access key, best written as '${NAME}'."`
	SecretKeyFile string           `yaml:"secret_key_file" path:"file" help:"In place of secret_key: a file that holds it, and is read for each request."`
	TLS           *certs.Client    `yaml:"tls" help:"For an https endpoint: whom to trust, and which certificate to show."`
}

// maxPrefix leaves room for partition folders and a file's name in the 1,024 bytes of a key.
const maxPrefix = 200

// bucketInPath matches a URL after it has been taken for a relative path.
var bucketInPath = regexp.MustCompile(`(?i)(^|/)(s3[an]?|gs|hdfs|abfss?|https?|file):/`)

// Validate checks that there is one place.
func (s *Settings) Validate() error {
	switch {
	case s.Path == "" && s.S3 == nil:
		return errors.New("say where the table lies: path for a folder, or s3 for a bucket")
	case bucketInPath.MatchString(s.Path):
		return component.Invalid("path", "it takes a folder, not a URL: for a bucket, write s3: {url: s3://bucket/prefix, endpoint: ...} in its place")
	case s.Path != "" && s.S3 != nil:
		return component.Invalid("s3", "it takes the place of path: remove one of them")
	}
	return nil
}

// Open returns the store without touching it. Files on their way to a bucket wait in the folder scratch,
// where they have no name; "" is the system's temporary folder.
func Open(s *Settings, scratch string) (Store, error) {
	if s.S3 != nil {
		return openBucket(s.S3, scratch)
	}
	return Folder(s.Path), nil
}

// Validate checks the addresses, and reads the files with secrets.
func (s *S3) Validate() error {
	_, _, placeErr := s.place()
	_, serverErr := s.server()
	_, _, keyErr := s.keys()
	return errors.Join(placeErr, serverErr, keyErr)
}

// place returns the bucket, and a prefix that is empty or ends in a slash.
func (s *S3) place() (bucket, prefix string, err error) {
	scheme, rest, _ := strings.Cut(s.URL, "://")
	bucket, prefix, _ = strings.Cut(rest, "/")
	if scheme = strings.ToLower(scheme); scheme != "s3" && scheme != "s3a" || s3utils.CheckValidBucketName(bucket) != nil {
		return "", "", component.Invalid("url", "write it as s3://bucket/prefix, where the bucket's name has 3 to 63 letters, digits, dots and hyphens")
	}
	if prefix = strings.Trim(prefix, "/"); prefix == "" {
		return bucket, "", nil
	}
	if len(prefix) > maxPrefix {
		return "", "", component.Invalid("url", "its prefix has %d bytes, and may have %d", len(prefix), maxPrefix)
	}
	for part := range strings.SplitSeq(prefix, "/") {
		if part == "" || part == "." || part == ".." || strings.ContainsFunc(part, unicode.IsControl) {
			return "", "", component.Invalid("url", "its prefix cannot have a part %q: remove it", part)
		}
	}
	return bucket, prefix + "/", nil
}

func (s *S3) server() (*url.URL, error) {
	u, err := url.Parse(s.Endpoint)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, component.Invalid("endpoint", "write it as https://host or http://host:port")
	case u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "":
		return nil, component.Invalid("endpoint", "it takes only the server: the bucket goes in url, and the keys in access_key and secret_key")
	case s.TLS != nil && u.Scheme != "https":
		return nil, component.Invalid("tls", "it needs an endpoint that starts with https://")
	case strings.TrimSpace(s.Region) == "":
		return nil, component.Invalid("region", "it cannot be empty: servers that have no regions mostly take us-east-1")
	}
	return u, nil
}

// keys returns the credentials as the files are now.
func (s *S3) keys() (access, secret string, err error) {
	access, accessErr := key("access_key", s.AccessKey, s.AccessKeyFile)
	secret, secretErr := key("secret_key", s.SecretKey, s.SecretKeyFile)
	return access, secret, errors.Join(accessErr, secretErr)
}

func key(setting string, value component.Secret, file string) (string, error) {
	switch {
	case value != "" && file != "":
		return "", component.Invalid(setting+"_file", "it takes the place of %s: remove one of them", setting)
	case file != "":
		return certs.ReadSecret(setting+"_file", file)
	case value == "":
		return "", errors.New("set " + setting + " or " + setting + "_file: credentials are not looked for anywhere else")
	}
	return string(value), nil
}
