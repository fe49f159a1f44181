package cluster

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// binding is who can reach a port of a pod. The kubelet dials the pod's IP,
// and a tunnel dials localhost inside the pod.
type binding struct{ kubelet, tunnel bool }

// listeners are the listening TCP sockets of a pod.
type listeners []netip.AddrPort

// parseListeners reads /proc/net/tcp and /proc/net/tcp6.
func parseListeners(table string) listeners {
	const stateListen = "0A"
	var found listeners
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != stateListen {
			continue
		}
		addressText, portText, _ := strings.Cut(fields[1], ":")
		raw, addressErr := hex.DecodeString(addressText)
		port, portErr := strconv.ParseUint(portText, 16, 16)
		// The kernel prints each 32-bit word as a number, which a little-endian node reverses.
		for word := range slices.Chunk(raw, 4) {
			slices.Reverse(word)
		}
		if address, ok := netip.AddrFromSlice(raw); ok && addressErr == nil && portErr == nil {
			found = append(found, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		}
	}
	return found
}

func (l listeners) binding(port int, podIP netip.Addr) binding {
	var b binding
	for _, listener := range l {
		if int(listener.Port()) != port {
			continue
		}
		address := listener.Addr()
		// "::" takes IPv4 too unless the app said otherwise, which the table does not show.
		wildcard := address == netip.IPv6Unspecified() || address == netip.IPv4Unspecified() && podIP.Is4()
		b.kubelet = b.kubelet || wildcard || address == podIP
		b.tunnel = b.tunnel || address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return b
}
