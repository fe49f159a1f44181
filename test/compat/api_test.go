//go:build compat

package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/probebench/probebench/"

// publicPackages are in the order of their imports.
var publicPackages = []string{module + "targets", module + "prober", module + "report"}

// importer finds packages by their paths.
type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) { return i[path], nil }

// loadToday returns the public packages and all that they import.
func loadToday(t *testing.T) importer {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedImports | packages.NeedDeps}, publicPackages...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages do not load: %v", err)
	}
	all := importer{}
	for pkg := range packages.Postorder(loaded) {
		all[pkg.PkgPath] = pkg.Types
	}
	return all
}

// breaks lists what today's API no longer offers of the stored declarations, after an edit to those.
func breaks(t *testing.T, today importer, edit *strings.Replacer) []string {
	t.Helper()
	released, files := maps.Clone(today), token.NewFileSet()
	var found []string
	for _, name := range publicPackages {
		text, err := os.ReadFile("testdata/api/" + path.Base(name) + ".go.txt")
		if err != nil {
			t.Fatal(err)
		}
		file, err := parser.ParseFile(files, name, edit.Replace(string(text)), 0)
		if err != nil {
			t.Fatal(err)
		}
		config := types.Config{Importer: released, IgnoreFuncBodies: true}
		if released[name], err = config.Check(name, files, []*ast.File{file}, nil); err != nil {
			t.Fatal(err)
		}
		for _, change := range apidiff.Changes(released[name], today[name]).Changes {
			if !change.Compatible {
				found = append(found, change.Message)
			}
		}
	}
	return found
}

func TestReleasedGoAPI(t *testing.T) {
	today := loadToday(t)
	for _, message := range breaks(t, today, strings.NewReplacer()) {
		t.Error(message)
	}
	for was, wouldBe := range map[string]string{
		"func FindingIDs()": "func FindingNames()", "HoldsRate  float64": "HoldsRate  int", `"slow-under-load"`: `"slow"`,
	} {
		if len(breaks(t, today, strings.NewReplacer(was, wouldBe))) == 0 {
			t.Errorf("a change from %s to %s would go unnoticed", wouldBe, was)
		}
	}
}
