package prober

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Sockets give the WSA errors, and a DialFunc may give the portable ones.
var (
	refusedErrors   = []error{windows.WSAECONNREFUSED, syscall.ECONNREFUSED}
	resetErrors     = []error{windows.WSAECONNRESET, windows.WSAECONNABORTED, syscall.ECONNRESET, syscall.EPIPE}
	exhaustedErrors = []error{
		windows.WSAEMFILE, windows.WSAEADDRNOTAVAIL, windows.WSAEADDRINUSE, windows.WSAENOBUFS,
		syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS,
	}
)
