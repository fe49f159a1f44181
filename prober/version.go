package prober

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/probebench/probebench/targets"
)

// DefaultKubeletVersion is the newest kubelet that has been released.
const DefaultKubeletVersion = "1.37"

// The minor releases in which the kubelet's probes changed.
const (
	oldestKnown = 24
	// sinceGo124 offers ML-KEM, and skips any number of 1xx responses.
	sinceGo124        = 33
	sinceErroredState = 33
	sincePortNotFound = 37
	sinceProtocols    = 37
	// sinceLazyDial lets a gRPC call make the connection, so that a refusal fails it at once.
	sinceLazyDial = 38
)

var versionPattern = regexp.MustCompile(`^v?1\.([1-9]\d?)(?:\.\d+)?([-+].*)?$`)

// A release is a version of the kubelet.
type release struct {
	minor int
	// vendorBuild is a build such as v1.34.3-eks-1, which calls itself "1.34+".
	vendorBuild bool
}

// CheckKubeletVersion reads a version such as "1.34" or "v1.34.3-eks-113cf36".
// One that is newer than 1.38 is taken to behave like that.
func CheckKubeletVersion(v string) (majorMinor string, err error) {
	kubelet, err := parseRelease(v)
	if err != nil {
		return "", err
	}
	return "1." + strconv.Itoa(kubelet.minor), nil
}

func parseRelease(version string) (release, error) {
	parts := versionPattern.FindStringSubmatch(cmp.Or(version, DefaultKubeletVersion))
	if parts == nil {
		return release{}, fmt.Errorf("%q is not a kubelet version: write it as %s or v%[2]s.2", version, DefaultKubeletVersion)
	}
	minor, _ := strconv.Atoi(parts[1]) // The pattern allows only digits.
	if minor < oldestKnown {
		return release{}, fmt.Errorf("kubelet version %q is too old: the oldest that is known is 1.%d", version, oldestKnown)
	}
	return release{minor: minor, vendorBuild: parts[2] == "+" || strings.HasPrefix(parts[2], "-")}, nil
}

func (r release) userAgent() string {
	agent := "kube-probe/1." + strconv.Itoa(r.minor)
	if r.vendorBuild {
		agent += "+"
	}
	return agent
}

func (r release) unknownPort(name string) string {
	if r.minor < sincePortNotFound {
		return fmt.Sprintf("strconv.Atoi: parsing %q: invalid syntax", name)
	}
	return fmt.Sprintf("port %q not found", name)
}

// understood drops the fields that the release does not have.
func (r release) understood(request targets.Request) targets.Request {
	if r.minor < sinceProtocols {
		request.H2C = false
		request.TLS = request.TLS && request.Handler != targets.GRPC
	}
	return request
}

// tlsConfig verifies nothing, as the kubelet verifies nothing.
func (r release) tlsConfig() *tls.Config {
	config := &tls.Config{InsecureSkipVerify: true}
	if r.minor < sinceGo124 {
		config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	}
	return config
}
