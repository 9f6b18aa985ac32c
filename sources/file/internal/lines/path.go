package lines

import (
	"path/filepath"
	"strings"

	"github.com/millrace-io/millrace/event"
)

const containerIDLength = 64

// SetPathFields sets, for the current run of b, what the path of a container's log tells about it.
// It goes by the last names only, since an agent in a pod may see the node's folders mounted anywhere.
func (d *Decoder) SetPathFields(b *event.Batch, path string) {
	if d.container == "" {
		return
	}
	rest, name := cutLast(filepath.ToSlash(path), '/')
	rest, folder := cutLast(rest, '/')
	_, parent := cutLast(rest, '/')
	n := strings.LastIndex(name, ".log")
	if n < 0 {
		return
	}
	stem := name[:n]

	// ID/ID-json.log
	if id, ok := strings.CutSuffix(stem, "-json"); ok && isContainerID(id) {
		b.SetCommon("container_id", event.String(id))
		return
	}
	// POD_NAMESPACE_CONTAINER-ID.log
	names, id := cutLast(stem, '-')
	if pod, namespace, container, ok := splitThree(names); ok && isContainerID(id) {
		setPod(b, namespace, pod, container)
		return
	}
	// NAMESPACE_POD_UID/CONTAINER/RESTARTS.log
	if namespace, pod, _, ok := splitThree(parent); ok && stem != "" && strings.Trim(stem, "0123456789") == "" {
		setPod(b, namespace, pod, folder)
	}
}

func setPod(b *event.Batch, namespace, pod, container string) {
	b.SetCommon("pod", event.String(pod))
	b.SetCommon("namespace", event.String(namespace))
	b.SetCommon("container", event.String(container))
}

func cutLast(s string, separator byte) (before, after string) {
	n := strings.LastIndexByte(s, separator)
	return s[:max(n, 0)], s[n+1:]
}

// splitThree splits at underscores, which no Kubernetes name contains.
func splitThree(s string) (first, second, third string, ok bool) {
	first, s, _ = strings.Cut(s, "_")
	second, third, _ = strings.Cut(s, "_")
	return first, second, third, first != "" && second != "" && third != "" && !strings.Contains(third, "_")
}

func isContainerID(s string) bool {
	return len(s) == containerIDLength && strings.Trim(s, "0123456789abcdef") == ""
}
