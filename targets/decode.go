package targets

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/probebench/probebench/internal/manifest"
)

var (
	handlerKeys = []string{string(HTTPGet), string(TCPSocket), string(GRPC), string(Exec)}
	timingKeys  = []string{
		"initialDelaySeconds", "periodSeconds", "timeoutSeconds", "successThreshold", "failureThreshold",
		"terminationGracePeriodSeconds",
	}
	probeKeys   = slices.Concat(handlerKeys, timingKeys)
	httpGetKeys = []string{"path", "port", "host", "scheme", "httpHeaders", "protocol"}
)

// decoder turns a probe's nodes into the API's type. Unlike a JSON decoder it
// goes on after a fault, and keeps the line of each field.
type decoder struct {
	faults faults
	lines  map[string]int
	// unread has the paths of values that were given but could not be used.
	unread map[string]bool
	// repeated has the paths of keys that are set twice to the same value.
	repeated []string
}

// value is a node and the path to it from its probe.
type value struct {
	*manifest.Node
	path string
}

func (v value) child(key string) value { return value{v.Get(key), joinPath(v.path, key)} }

func (d *decoder) probe(node *manifest.Node) *corev1.Probe {
	v := value{Node: node}
	d.mapping(v, probeKeys...)
	probe := &corev1.Probe{
		InitialDelaySeconds: d.number(v.child("initialDelaySeconds")),
		PeriodSeconds:       d.number(v.child("periodSeconds")),
		TimeoutSeconds:      d.number(v.child("timeoutSeconds")),
		SuccessThreshold:    d.number(v.child("successThreshold")),
		FailureThreshold:    d.number(v.child("failureThreshold")),
	}
	if grace := v.child("terminationGracePeriodSeconds"); !grace.Is(manifest.Null) {
		probe.TerminationGracePeriodSeconds = new(int64(d.number(grace)))
	}
	if action := v.child("httpGet"); d.mapping(action, httpGetKeys...) {
		probe.HTTPGet = d.httpGet(action)
	}
	if action := v.child("tcpSocket"); d.mapping(action, "port", "host") {
		probe.TCPSocket = &corev1.TCPSocketAction{Port: d.port(action.child("port")), Host: d.text(action.child("host"))}
	}
	if action := v.child("grpc"); d.mapping(action, "port", "service", "mode") {
		probe.GRPC = &corev1.GRPCAction{
			Port:    d.number(action.child("port")),
			Service: new(d.text(action.child("service"))),
			Mode:    new(corev1.GRPCProbeMode(d.text(action.child("mode")))),
		}
	}
	if action := v.child("exec"); d.mapping(action, "command") {
		probe.Exec = &corev1.ExecAction{}
		for _, argument := range d.list(action.child("command")) {
			probe.Exec.Command = append(probe.Exec.Command, d.text(argument))
		}
	}
	return probe
}

func (d *decoder) httpGet(v value) *corev1.HTTPGetAction {
	action := &corev1.HTTPGetAction{
		Path:     d.text(v.child("path")),
		Port:     d.port(v.child("port")),
		Host:     d.text(v.child("host")),
		Scheme:   corev1.URIScheme(d.text(v.child("scheme"))),
		Protocol: new(corev1.HTTPProtocol(d.text(v.child("protocol")))),
	}
	for _, header := range d.list(v.child("httpHeaders")) {
		d.mapping(header, "name", "value")
		action.HTTPHeaders = append(action.HTTPHeaders,
			corev1.HTTPHeader{Name: d.text(header.child("name")), Value: d.text(header.child("value"))})
	}
	return action
}

// has reports whether the value is of that kind. One of another kind is a fault.
func (d *decoder) has(v value, kind manifest.Kind) bool {
	if !v.Is(kind) && !v.Is(manifest.Null) {
		d.reject(v.path, "must be %s, not %s", kind, v.Kind)
	}
	return v.Is(kind)
}

func (d *decoder) reject(path, format string, args ...any) {
	d.unread[path] = true
	d.faults.add(path, format, args...)
}

func (d *decoder) mapping(v value, known ...string) bool {
	if !d.has(v, manifest.Map) {
		return false
	}
	for _, field := range v.Fields {
		key := field.Key.Text
		path := joinPath(v.path, key)
		switch {
		case strings.HasPrefix(key, "$"): // a directive of a strategic merge patch
		case slices.Contains(known, key):
			d.lines[path] = field.Key.Line
			if field.Repeats {
				d.repeated = append(d.repeated, path)
			} else if field.Replaces != 0 {
				d.faults.add(path, "is set twice; the value on line %d is dropped", field.Replaces)
			}
		case strings.HasSuffix(v.path, "]") && closest(key, known) == "":
			// In a header, a stray key can be a piece of the value.
			d.reject(v.path, "may have only name and value")
		default:
			d.lines[path] = field.Key.Line
			d.faults.add(path, "is not a known field and would be dropped%s", suggestion(key, v.path, known))
		}
	}
	return true
}

func suggestion(key, parent string, known []string) string {
	if meant := closest(key, known); meant != "" {
		return "; did you mean " + meant + "?"
	}
	switch {
	case parent != "" && slices.Contains(probeKeys, key):
		return "; it belongs beside " + parent + ", not under it"
	case parent == "" && (key == "command" || key == "service" || slices.Contains(httpGetKeys, key)):
		return "; it belongs under the handler"
	}
	return ""
}

func (d *decoder) list(v value) []value {
	if !d.has(v, manifest.List) {
		return nil
	}
	items := make([]value, len(v.Items))
	for i, item := range v.Items {
		items[i] = value{item, fmt.Sprintf("%s[%d]", v.path, i)}
		d.lines[items[i].path] = item.Line
	}
	return items
}

func (d *decoder) text(v value) string {
	if v.Is(manifest.Number) || v.Is(manifest.Bool) {
		d.reject(v.path, "must be a string, but YAML reads it as %s; put it in quotes", v.Kind)
	} else {
		d.has(v, manifest.String)
	}
	return v.Scalar()
}

func (d *decoder) number(v value) int32 {
	number, ok := v.Int32()
	switch {
	case ok || v.Is(manifest.Null):
	case v.Is(manifest.String):
		hint := placeholderHint(v.Text)
		if _, err := strconv.Atoi(v.Text); err == nil {
			hint = "; remove the quotes"
		}
		d.reject(v.path, "must be a whole number, not the string %.40q%s", v.Text, hint)
	case d.has(v, manifest.Number):
		d.reject(v.path, "must be a whole number that fits 32 bits, not %.40s", v.Text)
	}
	return number
}

func (d *decoder) port(v value) intstr.IntOrString {
	if v.Is(manifest.String) {
		return intstr.FromString(v.Text)
	}
	return intstr.FromInt32(d.number(v))
}

// lineOf is the line of the field, or of the nearest one around it. It is 0 for the probe itself.
func (d *decoder) lineOf(path string) int {
	for path != "" && d.lines[path] == 0 {
		path = parentPath(path)
	}
	return d.lines[path]
}

// follows reports whether a fault only follows from one that the decoder has found.
func (d *decoder) follows(f fault) bool {
	if f.message == noHandler {
		return d.unread[""] || slices.ContainsFunc(handlerKeys, func(key string) bool { return d.unread[key] })
	}
	return f.path != "" && (d.unread[f.path] || d.unread[parentPath(f.path)])
}

func parentPath(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }
