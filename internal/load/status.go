package load

import (
	"strconv"

	"google.golang.org/grpc/codes"
)

// A status is an answer in any protocol: an HTTP status code, statusConnected,
// or statusGRPC plus a gRPC code.
type status int

const (
	statusConnected status = 1000
	statusGRPC      status = 1001
	statusCount            = statusGRPC + status(codes.Unauthenticated) + 1
)

func (s status) accepted() bool { return s/100 == 2 || s == statusConnected || s == statusGRPC }

func (s status) String() string {
	switch {
	case s < statusConnected:
		return strconv.Itoa(int(s))
	case s == statusConnected:
		return "connected"
	default:
		return codes.Code(s - statusGRPC).String()
	}
}
