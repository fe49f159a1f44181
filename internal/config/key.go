// Package config reads the config file: the values of flags, kept in YAML.
// The caller says which keys there are, so a new flag needs no change here.
package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Version is that of the file's format.
const Version = 1

// Limits on a config file. Those on nesting and aliases are a manifest's.
const (
	MaxFileBytes = 1 << 20
	// MaxExpandedBytes bounds what environment variables add to one key.
	MaxExpandedBytes = 16 << 20
)

const versionKey = "version"

// Key says how a setting is written.
type Key struct {
	Name string
	// List says that it takes several values.
	List bool
	// Separator lets a list be written as a mapping, and joins each name to its value.
	Separator string
	// Bool says that it takes YAML's words for true and false.
	Bool bool
	// Literal says that ${NAME} stays as it is.
	Literal bool
	Path    PathRule
	// Fields lets an item of the list be a mapping with these keys.
	Fields []Key
}

// PathRule says which of a key's values are paths, and so relative to the config file.
type PathRule int

const (
	// NoPath is for values that are never a path.
	NoPath PathRule = iota
	// FilePath is for paths, and "-" for standard input.
	FilePath
	// AtPath is for text, or @PATH.
	AtPath
	// ProgramPath is for a command, whose first word is a path unless it is looked up in PATH.
	ProgramPath
)

// longestKey keeps a stray line of text from being compared with every key, and from being repeated.
const longestKey = 40

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// nearest is the key that name was most likely meant to be.
func nearest(name string, keys []Key) string {
	name = strings.ToLower(withoutSeparators.Replace(name))
	distance := func(key string) int {
		key = withoutSeparators.Replace(key)
		edits := levenshtein.ComputeDistance(name, key)
		// A part of the name, as "timeout" or "miss-rate", is nearer than all but a slip of one letter.
		if len(name) > 3 && strings.Contains(key, name) {
			return min(2*edits, 3)
		}
		return 2 * edits
	}
	var names []string
	for _, key := range keys {
		names = append(names, key.Name)
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
