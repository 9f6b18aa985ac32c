// Package sample generates logs for the demo, the benchmarks and the tests.
package sample

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// AccessLog generates the access log of a small web shop, in Apache's
// "combined" format. Lines average about 165 bytes and about 2% have a 5xx
// status. Their variety is what keeps compression from flattering a benchmark.
//
// An AccessLog is not safe for concurrent use.
type AccessLog struct {
	rand *rand.Rand
	now  time.Time
	step time.Duration
}

// NewAccessLog returns a log whose first line is stamped start, in start's
// zone, and each further line step later. The same arguments give the same lines.
func NewAccessLog(seed uint64, start time.Time, step time.Duration) *AccessLog {
	return &AccessLog{rand: rand.New(rand.NewPCG(seed, 0)), now: start, step: step}
}

// Append appends the next line, with its newline, to dst.
func (l *AccessLog) Append(dst []byte) []byte {
	// A client keeps its name and its browser from one request to the next.
	client := l.popular(len(networks) * hostsPerNetwork)
	dst = append(dst, networks[client%len(networks)]...)
	dst = appendInt(dst, 1+client/len(networks))
	if client%20 == 7 {
		dst = appendInt(append(dst, " - user"...), client)
	} else {
		dst = append(dst, " - -"...)
	}

	dst = l.now.AppendFormat(dst, " [02/Jan/2006:15:04:05 -0700] ")
	l.now = l.now.Add(l.step)

	route := routes[l.popular(len(routes))]
	dst = append(dst, '"')
	dst = append(dst, route.method...)
	dst = append(dst, ' ')
	dst = l.appendPath(dst, route.path)
	dst = append(dst, ` HTTP/1.1" `...)

	status, size := l.response(route)
	dst = append(appendInt(dst, status), ' ')
	if size == 0 {
		dst = append(dst, '-')
	} else {
		dst = appendInt(dst, size)
	}

	dst = append(dst, ` "`...)
	dst = l.appendPath(dst, referrers[l.popular(len(referrers))])
	dst = append(dst, `" "`...)
	dst = append(dst, userAgents[client%len(userAgents)]...)
	return append(dst, '"', '\n')
}

// popular returns a number below n, and low ones more often than high ones.
func (l *AccessLog) popular(n int) int {
	return min(l.rand.IntN(n), l.rand.IntN(n))
}

// appendPath appends pattern with its placeholders filled in.
func (l *AccessLog) appendPath(dst []byte, pattern string) []byte {
	for i := range len(pattern) {
		switch c := pattern[i]; c {
		case '#':
			dst = appendInt(dst, 1+l.popular(50_000))
		case '$':
			dst = append(dst, words[l.popular(len(words))]...)
		case '*':
			dst = strconv.AppendUint(dst, uint64(l.rand.Uint32()), 16)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func (l *AccessLog) response(r route) (status, size int) {
	switch percent := l.rand.IntN(100); {
	case percent < 2:
		return serverErrors[l.popular(len(serverErrors))], 300 + l.rand.IntN(300)
	case percent < 7:
		return clientErrors[l.popular(len(clientErrors))], 150 + l.rand.IntN(300)
	case percent < 10:
		return 302, 0
	case percent < 18 && r.method == "GET":
		return 304, 0
	default:
		return 200, r.size/2 + l.rand.IntN(r.size)
	}
}

func appendInt(dst []byte, n int) []byte {
	return strconv.AppendInt(dst, int64(n), 10)
}
