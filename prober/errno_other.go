//go:build !windows

package prober

import "syscall"

var (
	refusedErrors   = []error{syscall.ECONNREFUSED}
	resetErrors     = []error{syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE}
	exhaustedErrors = []error{
		syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, syscall.ENOMEM,
	}
)
