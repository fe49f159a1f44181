package site

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/probebench/probebench/internal/address"
)

// parseAddress reads HOST[:PORT]. The port is 0 where there is none.
func parseAddress(text string) (host string, port int, err error) {
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")); err == nil {
		return ip.String(), 0, nil
	}
	if text == "" || strings.ContainsAny(text, "/ @?#") {
		return "", 0, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	if !strings.Contains(text, ":") {
		if _, err := address.ParsePort(text); err == nil {
			return "", 0, fmt.Errorf("%q is only a port; write 127.0.0.1:%s", text, text)
		}
		return text, 0, nil
	}
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		return "", 0, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	port, err = address.ParsePort(portText)
	return cmp.Or(host, DefaultAddress), port, err
}

// parsePortMap reads pairs such as "8080=18080".
func parsePortMap(pairs []string) (map[int]int, error) {
	ports := map[int]int{}
	for _, pair := range pairs {
		podText, localText, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%q is not POD_PORT=LOCAL_PORT, as in 8080=18080", pair)
		}
		pod, podErr := address.ParsePort(podText)
		local, localErr := address.ParsePort(localText)
		if err := cmp.Or(podErr, localErr); err != nil {
			return nil, err
		}
		if earlier, twice := ports[pod]; twice && earlier != local {
			return nil, fmt.Errorf("port %d is mapped twice", pod)
		}
		ports[pod] = local
	}
	return ports, nil
}
