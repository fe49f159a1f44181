package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/probebench/probebench/internal/manifest"
)

// Resolve returns a setting's values with the environment's variables filled
// in, and paths made relative to the working directory. It is apart from
// reading so that a command needs only the secrets that it uses.
func (f *File) Resolve(setting Setting) ([]Value, error) {
	values := slices.Clone(setting.Values)
	room := MaxExpandedBytes
	for i, value := range values {
		text := value.Text
		values[i].Fields = nil
		for _, field := range value.Fields {
			resolved, err := f.Resolve(field)
			if err != nil {
				return nil, err
			}
			values[i].Fields = append(values[i].Fields, Setting{field.Key, field.Line, resolved})
		}
		if !setting.Literal {
			var err error
			if text, err = f.expand(text, &room); err != nil {
				return nil, f.ErrorAt(value.Line, fmt.Errorf("%s: %w", setting.Name, err))
			}
		}
		switch path, isAt := strings.CutPrefix(text, "@"); {
		case setting.Path == FilePath && text != "-":
			text = f.locate(text)
		case setting.Path == AtPath && isAt && !strings.HasPrefix(value.Text, "@"):
			return nil, f.ErrorAt(value.Line, fmt.Errorf("%s: the variable's value starts with @, which would name a file; for a file, write @${NAME}", setting.Name))
		case setting.Path == AtPath && isAt:
			text = "@" + f.locate(path)
		case setting.Path == ProgramPath && i == 0 && filepath.Base(text) != text:
			text = asProgram(f.locate(text))
		}
		values[i].Text = text
	}
	return values, nil
}

// variables matches ${NAME}, its escape $${, and any other ${ as a mistake.
var variables = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)

func (f *File) expand(text string, room *int) (string, error) {
	var failure error
	expanded := variables.ReplaceAllStringFunc(text, func(match string) (value string) {
		switch {
		case failure != nil:
		case match == "$${":
			value = "${"
		case match == "${":
			failure = errors.New("a variable is written ${NAME}; for a plain ${, write $${")
		default:
			value, failure = f.lookUp(match[len("${"):len(match)-len("}")], room)
		}
		return value
	})
	return expanded, failure
}

func (f *File) lookUp(name string, room *int) (string, error) {
	value, isSet := os.LookupEnv(name)
	*room -= len(value)
	switch {
	case !isSet:
		return "", fmt.Errorf("the environment variable %s is not set", name)
	case strings.TrimSpace(value) == "":
		// CI systems hand over a secret that is missing, or withheld from a fork, as an empty one.
		return "", fmt.Errorf("the environment variable %s is empty", name)
	case *room < 0:
		return "", fmt.Errorf("what variables expand to is %w of %d MiB", manifest.ErrLimit, MaxExpandedBytes>>20)
	}
	f.secrets[name] = strings.TrimSpace(value)
	return value, nil
}

func (f *File) locate(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Name), path)
}

// asProgram keeps ./server, once cleaned, from being looked up in PATH.
func asProgram(path string) string {
	if filepath.Base(path) == path {
		return "." + string(filepath.Separator) + path
	}
	return path
}

// shortestSecret keeps a value such as 1 from being replaced all over a message.
const shortestSecret = 4

// Redact puts ${NAME} back wherever a message has the value of a variable that was used.
func (f *File) Redact(message string) string {
	// The longest goes first, since it may hold another.
	names := slices.SortedFunc(maps.Keys(f.secrets), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(f.secrets[b]), len(f.secrets[a])), cmp.Compare(a, b))
	})
	var pairs []string
	for _, name := range names {
		if secret := f.secrets[name]; len(secret) >= shortestSecret {
			quoted := strconv.Quote(secret)
			pairs = append(pairs, quoted[1:len(quoted)-1], "${"+name+"}", secret, "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
