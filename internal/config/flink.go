package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Unused is a key of a flink-cdc-multi job that has no effect in Freshet.
type Unused struct {
	Key  string `json:"key"`
	Line int    `json:"line"`
	Why  string `json:"why"`
}

// Conversion is a flink-cdc-multi job as a config of Freshet's.
type Conversion struct {
	// YAML is the config that Parse would run for the job, but for its password.
	YAML []byte
	// Variable is the environment variable that YAML takes the password from. It is empty if there is none.
	Variable string
	// Config is what Parse returns for the job.
	Config *Config
}

// Convert reads a flink-cdc-multi job. Any error is an *Error whose File is name.
func Convert(data []byte, name string) (*Conversion, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, inFile(err, name)
	} else if !isFlinkJob(text) {
		return nil, &Error{File: name, Cause: "this is no job of flink-cdc-multi", Remedy: `give its JSON file, which has the keys "source.type" and "sink.path"`}
	}
	conversion, err := convert(text)
	return conversion, inFile(err, name)
}

func undeployableJob() error {
	return &Error{
		Cause:  "a deployment does not take a flink-cdc-multi job as it is, since its password would travel in the functions' code",
		Remedy: "convert it with freshet init --from, store the password, and write secretsmanager:NAME or ssm:/PATH in its place",
	}
}

// flinkJob translates a job into YAML, line by line. So running a job and converting it cannot differ.
type flinkJob struct {
	// keys are those that no line has taken yet.
	keys   []node
	unused []Unused
	lines  []yamlLine
	// err is the first fault.
	err error

	scheme   string
	id       node
	password node
	// databases are those that the job reads; for PostgreSQL, its schema.
	databases []string
}

// yamlLine is a line of the translation, and the key that it comes from.
type yamlLine struct {
	text   string
	from   node
	secret bool
}

func convert(text string) (*Conversion, error) {
	root, err := readJSON(text)
	if err != nil {
		return nil, err
	}
	j := &flinkJob{}
	j.keys = j.lastOfEach(root.children)
	if j.translate(); j.err != nil {
		return nil, j.err
	}
	// The password is put in afterwards: as text, whatever it looks like, and with no need of the variable.
	open := slices.DeleteFunc(slices.Clone(j.lines), func(line yamlLine) bool { return line.secret })
	c, _, err := parseOwn(yamlOf(open))
	if e, ok := errors.AsType[*Error](err); ok && e.Line > 0 && e.Line <= len(open) {
		_, cause, _ := strings.Cut(e.Cause, ": ")
		return nil, open[e.Line-1].from.fault(cmp.Or(cause, e.Cause), e.Remedy)
	} else if err != nil {
		return nil, err
	}
	conversion := &Conversion{YAML: []byte(yamlOf(j.lines)), Config: c}
	if c.Sources[0].URL.Password = NewSecret(j.password.text); j.password.text != "" {
		conversion.Variable = j.variable()
	}
	for _, key := range j.keys {
		j.pass(key, whyUnused(key.key))
	}
	c.Unused = slices.SortedStableFunc(slices.Values(j.unused), func(a, b Unused) int { return a.Line - b.Line })
	return conversion, nil
}

func yamlOf(lines []yamlLine) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.text + "\n")
	}
	return text.String()
}

// lastOfEach keeps the last of the values that share a key, as flink-cdc-multi does.
func (j *flinkJob) lastOfEach(values []node) (kept []node) {
	last := map[string]int{}
	for i, value := range values {
		last[value.key] = i
	}
	for i, value := range values {
		if later := last[value.key]; later == i {
			kept = append(kept, value)
		} else {
			j.pass(value, fmt.Sprintf("line %d gives it again", values[later].line))
		}
	}
	return kept
}

func (j *flinkJob) fail(at node, cause, remedy string) {
	if j.err == nil {
		j.err = at.fault(cause, remedy)
	}
}

// pass lists a key, if the job has it, as unused.
func (j *flinkJob) pass(key node, why string) {
	if key.line > 0 {
		j.unused = append(j.unused, Unused{Key: strings.Trim(quote(key.key), `"`), Line: key.line, Why: why})
	}
}

// remove returns a key's value, which has no line if the job lacks it.
func (j *flinkJob) remove(key string) node {
	i := slices.IndexFunc(j.keys, func(n node) bool { return n.key == key })
	if i < 0 {
		return node{key: key}
	}
	value := j.keys[i]
	j.keys = slices.Delete(j.keys, i, i+1)
	return value
}

// exact returns a single value. Its text is empty if there is none.
func (j *flinkJob) exact(key string) node {
	value := j.remove(key)
	if value.kind == listNode || value.kind == mapNode {
		j.fail(value, "expected a single value", "write it as a string, with commas between the items of a list")
	}
	return value
}

// take returns the first of a key's spellings that has a value, trimmed.
func (j *flinkJob) take(spellings ...string) node {
	found := node{key: spellings[0]}
	for _, key := range spellings {
		value := j.exact(key)
		if value.text = strings.TrimSpace(value.text); found.text != "" {
			j.pass(value, found.key+" wins over it")
		} else if value.line > 0 {
			found = value
		}
	}
	return found
}

func (j *flinkJob) need(spellings ...string) node {
	value := j.take(spellings...)
	if value.text == "" && j.err == nil {
		j.err = &Error{Line: value.line, Cause: "the job has no " + spellings[0], Remedy: "give it one"}
	}
	return value
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (j *flinkJob) line(from node, text string) {
	j.lines = append(j.lines, yamlLine{text: text, from: from})
}

// set adds a line that ends in a value, unless that is empty.
func (j *flinkJob) set(from node, lead, value string) {
	if value != "" {
		j.line(from, lead+" "+yamlText(unexpandable(value)))
	}
}

// yamlText relies on each of Go's escapes being one of YAML's too.
func yamlText(text string) string {
	if regexp.MustCompile(`^[A-Za-z/][\w./@+=-]*(:[\w./@+=-]+)*$`).MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// sourceID is the job's, in the letters that Freshet allows.
func (j *flinkJob) sourceID() string {
	return strings.Map(func(r rune) rune {
		if validID(string(r)) {
			return r
		}
		return '_'
	}, j.id.text)
}

func (j *flinkJob) variable() string {
	name := regexp.MustCompile(`\W`).ReplaceAllString(strings.ToUpper(j.id.text), "_") + "_PASSWORD"
	if name[0] <= '9' {
		return "DB_" + name
	}
	return name
}

func whyUnused(key string) string {
	is := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(key) }
	switch {
	case is(`^_`):
		return "the _ switches it off"
	case key == "checkpoint.interval":
		return "each run commits; sync --follow --interval, or a deployment's schedule, says how often one starts"
	case is(`^checkpoint\.(storage|directory)$`):
		return "Freshet keeps its state in its own lake"
	case key == "mysql.server.id.range":
		return "Freshet needs no server id"
	case is(`^(mysql|postgre)\.(split|fetch)\.size$`):
		return "snapshots are streamed, in chunks of snapshot.chunk_rows"
	case is(`^snapshot\.select\.statement\.overrides`):
		return "Flink CDC never applied it; where, in table_options, limits a snapshot"
	}
	return "flink-cdc-multi does not read it for this type of source either"
}
