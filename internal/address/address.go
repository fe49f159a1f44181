// Package address reads hosts and ports.
package address

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// IsLoopback says whether a host name or address means the machine that dials it.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// ParsePort reads a port number.
func ParsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("the port %q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}

// Join gives "host:port".
func Join(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
