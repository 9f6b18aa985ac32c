package socket

import (
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

const (
	largestUDP      = 64 << 10
	largestUnixgram = 1 << 20
	// rememberedPeers bounds the cache that spares a datagram the allocation of its sender's address.
	rememberedPeers = 16 << 10
)

type udpReceiver struct {
	*net.UDPConn
	buf     []byte
	peers   map[netip.AddrPort]*peer
	ports   bool
	resolve bool
}

func newUDPReceiver(conn *net.UDPConn, format Format) *udpReceiver {
	return &udpReceiver{
		UDPConn: conn, buf: make([]byte, largestUDP), peers: map[netip.AddrPort]*peer{}, ports: format.PeerPort, resolve: format.ResolvePeers,
	}
}

func (r *udpReceiver) receive() ([]byte, *peer, error) {
	n, sender, err := r.ReadFromUDPAddrPort(r.buf)
	if err != nil {
		return nil, nil, err
	}
	if !r.ports {
		sender = netip.AddrPortFrom(sender.Addr(), 0)
	}
	from := r.peers[sender]
	if from == nil || r.resolve && time.Since(from.resolved) > nameLife {
		if len(r.peers) == rememberedPeers {
			clear(r.peers)
		}
		address := sender.Addr().Unmap().String()
		from = &peer{label: address, address: address, port: sender.Port()}
		if r.resolve {
			from.resolve()
		}
		r.peers[sender] = from
	}
	return r.buf[:n], from, nil
}

type unixReceiver struct {
	listen.UnixgramConn
	report       component.Reporter
	buf, control []byte
	from         *peer
}

func newUnixReceiver(conn listen.UnixgramConn, report component.Reporter) *unixReceiver {
	return &unixReceiver{
		UnixgramConn: conn, report: report, from: &peer{label: conn.LocalAddr().String()},
		buf: make([]byte, largestUnixgram), control: make([]byte, processSpace()),
	}
}

func (r *unixReceiver) receive() ([]byte, *peer, error) {
	n, controls, flags, _, err := r.ReadMsgUnix(r.buf, r.control)
	if err != nil {
		return nil, nil, err
	}
	if sender := processIn(r.control[:controls]); sender != r.from.process {
		r.from = &peer{label: r.from.label, process: sender}
	}
	if flags&syscall.MSG_TRUNC != 0 {
		r.report.Lost("truncated", fmt.Errorf("a datagram was cut to %d bytes: send longer messages over a stream socket", n))
	}
	return r.buf[:n], r.from, nil
}
