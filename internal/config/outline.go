package config

import (
	"errors"
	"slices"
)

// ParseOutline is Parse for a job that only looks at the lake, and so should not need the environment's secrets.
// If a ${VARIABLE} is unset, it reads only the keys that such a job uses. The result is of no use to any other job.
func ParseOutline(data []byte, name string) (*Config, error) {
	c, err := Parse(data, name)
	fault, isFault := errors.AsType[*Error](err)
	if !isFault || fault.Line == 0 {
		return c, err
	}
	root, failure := readTree(data)
	if failure != nil || !root.unexpandableAt(fault.Line) {
		return nil, err
	}
	if c, failure = readOutline(root); failure != nil {
		return nil, inFile(failure, fault.File)
	} else if c.Lake == "" || len(c.Sources) == 0 {
		return nil, err
	}
	return c, nil
}

func readTree(data []byte) (node, error) {
	text, err := decodeText(data)
	if err != nil {
		return node{}, err
	}
	root, err := parseTree(text)
	targets, _ := root.child("targets")
	for _, target := range targets.children {
		keepPlaceholders(target)
	}
	return root, err
}

func (n node) unexpandableAt(line int) bool {
	if n.kind == scalarNode && n.line == line {
		_, err := n.expanded(true)
		return err != nil
	}
	return slices.ContainsFunc(n.children, func(child node) bool { return child.unexpandableAt(line) })
}

func readOutline(root node) (*Config, error) {
	c := newConfig()
	aws, _ := root.child("aws")
	sources, _ := root.child("sources")
	targets, _ := root.child("targets")
	failures := []error{
		root.readOnly([]field{into("lake", &c.Lake, parsed(parseLake))}, "lake"),
		aws.readOnly(c.AWS.fields(), "dynamodb_table", "schedule", "paused"),
	}
	for _, n := range sources.children {
		if !validID(n.key) {
			return readConfig(root)
		}
		s := newSource(sanitiseID(n.key))
		fields := []field{choice("mode", &s.Mode, ModeSnapshotCDC, ModeCDC, ModeSnapshot), into("window", &s.Window, readDuration)}
		c.Sources, failures = append(c.Sources, s), append(failures, n.readOnly(fields, "mode", "window"))
	}
	for _, n := range targets.children {
		if !validID(n.key) {
			return readConfig(root)
		}
		t := &Target{ID: sanitiseID(n.key)}
		c.Targets, failures = append(c.Targets, t), append(failures, n.readOnly(t.fields(), "type", "tables", "exclude"))
		t.setDefaults()
		// These only refine what is printed, so they may be among the unset.
		for _, key := range []string{"source", "database", "storage_integration"} {
			_ = n.readOnly(t.options().fields(), key)
		}
	}
	for _, err := range failures {
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// readOnly reads some keys of a map, and passes over the others.
func (n node) readOnly(fields []field, keys ...string) error {
	n.children = slices.DeleteFunc(slices.Clone(n.children), func(child node) bool { return !slices.Contains(keys, child.key) })
	return n.readFields(fields...)
}
