package consumer

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestNoCodecInflatesPastItsCeiling(t *testing.T) {
	t.Parallel()
	const most = 1 << 20
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		kt.Check(t, err)
		for _, size := range []int{most / 2, most + 1} {
			data, used := compressor.Compress(new(bytes.Buffer), make([]byte, size))
			f := inflater{most: newCeiling(most)}
			out, err := f.inflate(sarama.CompressionCodec(used), data)
			if size <= most && (err != nil || len(out) != size) || size > most && !strings.Contains(fmt.Sprint(err), "more than 1 MiB") {
				t.Errorf("codec %d, %d bytes: got %d, %v", used, size, len(out), err)
			}
		}
	}
}
