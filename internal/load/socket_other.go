//go:build !linux

package load

import "net"

func newWire(conn net.Conn) wire { return newWatchedWire(conn) }
