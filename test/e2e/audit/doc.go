// Package audit runs the audit command against a stand-in API server, which can be of any size.
package audit
