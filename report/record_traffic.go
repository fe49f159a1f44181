package report

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
)

// Traffic says where the load's requests came from.
type Traffic struct {
	// Seed is that of the values that vary, and of the order of a file's requests.
	Seed int64        `json:"seed"`
	File *RequestFile `json:"file,omitempty"`
}

// RequestFile is how a file of requests was read.
type RequestFile struct {
	Format RequestFormat `json:"format"`
	// Requests counts those that could be sent, and Kept the part of them that the load was drawn from.
	Requests int64 `json:"requests"`
	Kept     int   `json:"kept"`
	// LeftOut counts the other lines of a log.
	LeftOut map[LeftOut]int64 `json:"leftOut,omitempty"`
}

// RequestFormat is a kind of file that describes requests.
type RequestFormat string

// TargetsFile is either of vegeta's formats.
const (
	TargetsFile RequestFormat = "targets"
	AccessLog   RequestFormat = "access-log"
)

// LeftOut is why a line of an access log is not sent.
type LeftOut string

// NotServed is for a request that got a redirect or a 4xx.
const (
	OtherMethod  LeftOut = "other-method"
	NotServed    LeftOut = "not-served"
	KubeletProbe LeftOut = "kubelet-probe"
	Unreadable   LeftOut = "unreadable"
)

var leftOutWords = map[LeftOut]string{
	OtherMethod: "neither GET nor HEAD", NotServed: "answered with a redirect or a 4xx", KubeletProbe: "sent by the kubelet", Unreadable: "unreadable",
}

// LeftOutInWords is as in "3 of 50 lines were left out (2 neither GET nor HEAD and 1 unreadable)".
func (f RequestFile) LeftOutInWords() string {
	count := lo.Sum(lo.Values(f.LeftOut))
	reasons := lo.Map(slices.Sorted(maps.Keys(f.LeftOut)), func(why LeftOut, _ int) string {
		return words.Int(f.LeftOut[why]) + " " + lo.ValueOr(leftOutWords, why, string(why))
	})
	if count == 0 {
		return "none of " + words.Count(f.Requests, "line") + " was left out"
	}
	return words.Int(count) + " of " + words.Count(count+f.Requests, "line") + lo.Ternary(count == 1, " was", " were") + " left out (" + words.List(reasons, "and") + ")"
}

// LoadCommand is a command that made the load, whose requests probebench cannot count.
type LoadCommand struct {
	// Exit is a clause such as "exit status 1", if it ended by itself. RanFor is how long it had been running.
	Exit   string `json:"exit,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	RanFor Millis `json:"ranForMs,omitempty"`
}
