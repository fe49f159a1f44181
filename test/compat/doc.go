// Package compat holds today's Go API and JSON to what was released.
package compat
