// Package truth is the scoreboard. It generates apps from seeds, finds what the
// kubelet does to each in a simulated hour, and compares that with the verdict
// and the advice of a real run on a fake clock. "make truth" runs it.
package truth
