package prober

import (
	"context"
	"net/http"
	"net/url"

	"github.com/probebench/probebench/targets"
)

// probeURL reads the path as a URL and overwrites its scheme and authority, so
// "//a/b" asks for "/b". A path that cannot be parsed is escaped whole.
func probeURL(request targets.Request, address string) *url.URL {
	target, err := url.Parse(request.Path)
	if err != nil {
		target = &url.URL{Path: request.Path}
	}
	target.Scheme, target.Host = "http", address
	if request.TLS {
		target.Scheme = "https"
	}
	return target
}

func (a *attempt) httpRequest(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, probeURL(a.request, a.address).String(), nil)
	if err != nil {
		return nil, err
	}
	header := request.Header
	for _, entry := range a.request.Headers {
		header.Add(entry.Name, entry.Value)
	}
	if header.Values("User-Agent") == nil {
		header.Set("User-Agent", a.kubelet.userAgent())
	}
	switch accept := header.Values("Accept"); {
	case accept == nil:
		header.Set("Accept", "*/*")
	case accept[0] == "":
		header.Del("Accept")
	}
	request.Host = header.Get("Host")
	return request, nil
}
