//go:build !linux

package socket

import "syscall"

// Other systems tell neither a socket's drops nor, in the same way, who is sending.

func forceReceiveBuffer(syscall.RawConn, int) bool       { return false }
func dropsOf(syscall.RawConn) (drops uint32, known bool) { return 0, false }
func processOf(syscall.RawConn) process                  { return process{} }
func askForProcesses(syscall.RawConn)                    {}
func processSpace() int                                  { return 0 }
func processIn([]byte) process                           { return process{} }
