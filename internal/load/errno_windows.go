package load

import (
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/probebench/probebench/report"
)

var errnoClasses = map[syscall.Errno]report.LoadError{
	windows.WSAECONNREFUSED:       report.LoadRefused,
	windows.WSAECONNRESET:         report.LoadReset,
	windows.WSAECONNABORTED:       report.LoadReset,
	windows.ERROR_NETNAME_DELETED: report.LoadReset,
	windows.WSAEADDRINUSE:         report.LoadNoPorts,
	windows.WSAENOBUFS:            report.LoadNoPorts,
	windows.WSAEMFILE:             report.LoadNoFiles,
}
