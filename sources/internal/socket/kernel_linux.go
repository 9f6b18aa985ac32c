package socket

import (
	"encoding/binary"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// control calls f with the descriptor, and reports whether all went well.
func control(raw syscall.RawConn, f func(fd int) error) (ok bool) {
	_ = raw.Control(func(fd uintptr) { ok = f(int(fd)) == nil })
	return ok
}

// forceReceiveBuffer goes past net.core.rmem_max, which takes CAP_NET_ADMIN.
func forceReceiveBuffer(raw syscall.RawConn, size int) bool {
	return control(raw, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, size) })
}

// dropsOf returns how many datagrams the kernel has dropped for a socket. Unlike SO_RXQ_OVFL, it needs
// no later datagram to bring the news.
func dropsOf(raw syscall.RawConn) (drops uint32, known bool) {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	known = control(raw, func(fd int) error {
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		if errno != 0 {
			return errno
		}
		return nil
	})
	return info[unix.SK_MEMINFO_DROPS], known
}

// processOf returns who has connected to a unix socket.
func processOf(raw syscall.RawConn) (p process) {
	control(raw, func(fd int) error {
		cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			p = process{known: true, pid: uint32(cred.Pid), uid: cred.Uid}
		}
		return err
	})
	return p
}

// askForProcesses has each datagram come with its sender, for processIn.
func askForProcesses(raw syscall.RawConn) {
	control(raw, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1) })
}

// processSpace has no room for descriptors, so the kernel closes any that a sender passes.
func processSpace() int { return unix.CmsgSpace(unix.SizeofUcred) }

func processIn(controls []byte) process {
	if len(controls) < unix.CmsgLen(unix.SizeofUcred) {
		return process{}
	}
	header, cred, _, err := unix.ParseOneSocketControlMessage(controls)
	if err != nil || header.Type != unix.SCM_CREDENTIALS {
		return process{}
	}
	return process{known: true, pid: binary.NativeEndian.Uint32(cred), uid: binary.NativeEndian.Uint32(cred[4:])}
}
