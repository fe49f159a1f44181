package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// parameters are the default values of an OpenShift Template.
type parameters struct {
	values    map[string]string
	expansion *budget
}

func parametersOf(template *Node, expansion *budget) parameters {
	values := map[string]string{}
	for _, parameter := range template.Get("parameters").Elements() {
		if value := parameter.Get("value"); !value.Is(Null) {
			values[parameter.Get("name").Scalar()] = value.Text
		}
	}
	return parameters{values, expansion}
}

var parameterReference = regexp.MustCompile(`\$\{\{\w+\}\}|\$\{\w+\}`)

// substitute works on a copy, since aliases may share the node.
func (p parameters) substitute(original *Node) (*Node, error) {
	node := *original
	node.Items, node.Fields = slices.Clone(node.Items), slices.Clone(node.Fields)
	var err error
	if node.Kind == String {
		err = p.substituteText(&node)
	}
	for i := 0; i < len(node.Items) && err == nil; i++ {
		node.Items[i], err = p.substitute(node.Items[i])
	}
	for i := 0; i < len(node.Fields) && err == nil; i++ {
		node.Fields[i].Value, err = p.substitute(node.Fields[i].Value)
	}
	return &node, err
}

func (p parameters) substituteText(node *Node) (err error) {
	written := node.Text
	node.Text = parameterReference.ReplaceAllStringFunc(written, func(reference string) string {
		value, known := p.values[strings.Trim(reference, "${}")]
		if !known || err != nil {
			return reference
		}
		err = p.expansion.spend(len(value))
		node.Written = written
		// ${{NAME}} on its own gives a value that need not be a string.
		if reference == written && strings.HasPrefix(reference, "${{") {
			if _, notNumber := strconv.ParseFloat(value, 64); notNumber == nil {
				node.Kind = Number
			}
		}
		return value
	})
	return err
}
