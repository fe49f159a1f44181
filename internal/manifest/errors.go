package manifest

import (
	"errors"
	"fmt"
)

// Limits on a manifest. They lie far above real use, and bound the time and
// memory that any file can take.
const (
	MaxFileBytes = 64 << 20
	maxDocuments = 200_000
	// maxSeparators bounds the size of a document's tree before it is built.
	maxSeparators = 2_000_000
	maxDepth      = 200
	// maxExpansion bounds what aliases and parameters add to a file, in bytes.
	maxExpansion = 64 << 20
	// nodeWeight is what a value counts for in an expansion, beside its text.
	nodeWeight = 16
)

// HowToRender ends a message about a chart's template.
const HowToRender = "give its chart to --chart, or pipe helm template to -f -"

var (
	// ErrLimit marks a file that is past one of the limits.
	ErrLimit = errors.New("over the limit")
	// ErrUnrendered marks a file that has yet to go through a template engine.
	ErrUnrendered = errors.New("this is an unrendered Helm template; " + HowToRender)

	errTooDeep  = fmt.Errorf("nesting is %w of %d levels", ErrLimit, maxDepth)
	errExpanded = fmt.Errorf("what aliases and parameters expand to is %w of %d MiB", ErrLimit, maxExpansion>>20)
)

// errorAt puts the place before the cause.
func (f *File) errorAt(line int, cause error) error {
	return fmt.Errorf("%s:%d: %w", f.Name, line, cause)
}

// budget counts the bytes that a file gains by expansion.
type budget struct{ spent int }

func (b *budget) spend(bytes int) error {
	if b.spent += bytes; b.spent > maxExpansion {
		return errExpanded
	}
	return nil
}
