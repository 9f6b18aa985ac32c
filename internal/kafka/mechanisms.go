package kafka

import (
	"context"
	"encoding/binary"
	"io"
	"strings"

	"github.com/IBM/sarama"
)

// mechanisms returns the SASL mechanisms that a listener offers, or "". A broker lists them when it is
// asked for one that it lacks; sarama drops that list, so this one exchange is encoded here.
func (c *Client) mechanisms(ctx context.Context, addr string) string {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	d, err := c.newDialer(ctx)
	if err != nil {
		return ""
	}
	socket, err := d.Dial("tcp", addr)
	if err != nil {
		return ""
	}
	// The size, SaslHandshake, version 1, a correlation id, the client's id, the mechanism.
	const request = "\x00\x00\x00\x18" + "\x00\x11" + "\x00\x01" + "\x00\x00\x00\x00" + "\x00\x08millrace" + "\x00\x04NONE"
	var head struct {
		Size, Correlation int32
		Code              sarama.KError
		Count             uint32
	}
	answer := io.LimitReader(socket, 1024)
	if _, err := io.WriteString(socket, request); err != nil ||
		binary.Read(answer, binary.BigEndian, &head) != nil || head.Code != sarama.ErrUnsupportedSASLMechanism {
		return ""
	}
	var names []string
	for range head.Count {
		var length uint16
		var name strings.Builder
		if binary.Read(answer, binary.BigEndian, &length) != nil {
			return ""
		}
		if _, err := io.CopyN(&name, answer, int64(length)); err != nil {
			return ""
		}
		names = append(names, strings.ToLower(name.String()))
	}
	return strings.Join(names, ", ")
}

// dropsRequests reports whether a broker hangs up on a new connection's first request too.
func (c *Client) dropsRequests(ctx context.Context, addr string) bool {
	conn, err := c.Dial(ctx, addr, dialTimeout)
	if err != nil {
		return false
	}
	defer conn.Close()
	_, err = conn.GetMetadata(&sarama.MetadataRequest{Version: 4, Topics: []string{}})
	return isHangUp(err)
}
