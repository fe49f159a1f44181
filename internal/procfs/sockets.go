package procfs

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// Binding is who can reach a port of a pod. The kubelet dials the pod's IP,
// and a tunnel dials localhost inside the pod.
type Binding struct{ Kubelet, Tunnel bool }

// Sockets are the TCP sockets of a pod.
type Sockets struct {
	Listeners []netip.AddrPort
	// overIPv4 has the ports of the IPv4 connections that are open or have lately been.
	overIPv4 []int
}

// ParseSockets reads /proc/net/tcp and /proc/net/tcp6.
func ParseSockets(table string) (found Sockets) {
	const stateListen, stateSynSent = "0A", "02"
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] == stateSynSent {
			continue
		}
		switch local, remote := parseEndpoint(fields[1]), parseEndpoint(fields[2]); {
		case local.IsValid() && fields[3] == stateListen:
			found.Listeners = append(found.Listeners, local)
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

// MayRefuseIPv4 holds for a port of an IPv4 pod that listens on "::" alone, and has taken no IPv4 connection.
// Such a listener takes IPv4 too unless the app said otherwise, which the table does not show.
func (s Sockets) MayRefuseIPv4(port int, podIP netip.Addr) bool {
	ipv4 := Sockets{Listeners: lo.Filter(s.Listeners, func(l netip.AddrPort, _ int) bool { return l.Addr().Is4() })}
	return podIP.Is4() && !ipv4.Binding(port, podIP).Kubelet && !slices.Contains(s.overIPv4, port)
}

// Binding says who can reach a port.
func (s Sockets) Binding(port int, podIP netip.Addr) Binding {
	var b Binding
	for _, listener := range s.Listeners {
		if int(listener.Port()) != port {
			continue
		}
		address := listener.Addr()
		wildcard := address == netip.IPv6Unspecified() || address == netip.IPv4Unspecified() && podIP.Is4()
		b.Kubelet = b.Kubelet || wildcard || address == podIP
		b.Tunnel = b.Tunnel || address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return b
}
