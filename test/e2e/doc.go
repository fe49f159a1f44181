// Package e2e runs the built command against real servers and processes on
// loopback. Its tests need the build tag e2e, and run with make e2e.
package e2e
