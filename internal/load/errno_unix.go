//go:build unix

package load

import (
	"syscall"

	"github.com/probebench/probebench/report"
)

var errnoClasses = map[syscall.Errno]report.LoadError{
	syscall.ECONNREFUSED:  report.LoadRefused,
	syscall.ECONNRESET:    report.LoadReset,
	syscall.ECONNABORTED:  report.LoadReset,
	syscall.EPIPE:         report.LoadReset,
	syscall.EADDRNOTAVAIL: report.LoadNoPorts,
	syscall.EADDRINUSE:    report.LoadNoPorts,
	syscall.EMFILE:        report.LoadNoFiles,
	syscall.ENFILE:        report.LoadNoFiles,
	syscall.ENOBUFS:       report.LoadNoFiles,
}
