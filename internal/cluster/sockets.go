package cluster

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// binding is who can reach a port of a pod. The kubelet dials the pod's IP,
// and a tunnel dials localhost inside the pod.
type binding struct{ kubelet, tunnel bool }

// sockets are the TCP sockets of a pod.
type sockets struct {
	listeners []netip.AddrPort
	// overIPv4 has the ports of the IPv4 connections that are open or have lately been.
	overIPv4 []int
}

// parseSockets reads /proc/net/tcp and /proc/net/tcp6.
func parseSockets(table string) (found sockets) {
	const stateListen, stateSynSent = "0A", "02"
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] == stateSynSent {
			continue
		}
		switch local, remote := parseEndpoint(fields[1]), parseEndpoint(fields[2]); {
		case local.IsValid() && fields[3] == stateListen:
			found.listeners = append(found.listeners, local)
		case local.Addr().Is4():
			found.overIPv4 = append(found.overIPv4, int(local.Port()), lo.Ternary(remote.Addr().IsLoopback(), int(remote.Port()), 0))
		}
	}
	return found
}

func parseEndpoint(text string) netip.AddrPort {
	addressText, portText, _ := strings.Cut(text, ":")
	raw, addressErr := hex.DecodeString(addressText)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	// The kernel prints each 32-bit word as a number, which a little-endian node reverses.
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	if address, ok := netip.AddrFromSlice(raw); ok && addressErr == nil && portErr == nil {
		return netip.AddrPortFrom(address.Unmap(), uint16(port))
	}
	return netip.AddrPort{}
}

// mayRefuseIPv4 holds for a port of an IPv4 pod that listens on "::" alone, and has taken no IPv4 connection.
// Such a listener takes IPv4 too unless the app said otherwise, which the table does not show.
func (s sockets) mayRefuseIPv4(port int, podIP netip.Addr) bool {
	ipv4 := sockets{listeners: lo.Filter(s.listeners, func(l netip.AddrPort, _ int) bool { return l.Addr().Is4() })}
	return podIP.Is4() && !ipv4.binding(port, podIP).kubelet && !slices.Contains(s.overIPv4, port)
}

func (s sockets) binding(port int, podIP netip.Addr) binding {
	var b binding
	for _, listener := range s.listeners {
		if int(listener.Port()) != port {
			continue
		}
		address := listener.Addr()
		wildcard := address == netip.IPv6Unspecified() || address == netip.IPv4Unspecified() && podIP.Is4()
		b.kubelet = b.kubelet || wildcard || address == podIP
		b.tunnel = b.tunnel || address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return b
}
