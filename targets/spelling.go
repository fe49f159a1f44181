package targets

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// closest is the known key that key is most likely a misspelling of, or "".
func closest(key string, known []string) string {
	key = strings.ToLower(withoutSeparators.Replace(key))
	best, least := "", 3
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if len(key) > len(lower)+2 {
			continue
		}
		distance := levenshtein.ComputeDistance(key, lower)
		if key+"seconds" == lower || "http"+key == lower || key+"socket" == lower || key+"get" == lower {
			distance = 1
		}
		if distance < least && distance <= len(lower)/2 {
			best, least = candidate, distance
		}
	}
	return best
}
