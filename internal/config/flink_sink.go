package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// path spells a value as Freshet does.
func (j *flinkJob) path(n node) node {
	if n.text != "" {
		location, err := parseFlinkPath(n.text)
		n.text, j.err = location, cmp.Or(j.err, n.locate(err))
	}
	return n
}

func (j *flinkJob) offsetFile() node {
	file := j.path(j.take("offset.store.file.path", "offset.store.path"))
	if file.key == "offset.store.path" && file.text != "" {
		file.text = strings.TrimSuffix(file.text, "/") + "/" + j.id.text + "_offset.txt"
	}
	return file
}

// lake names one beside the sink that no other job has. Jobs may share a sink and even an id, but not an offset file.
// One that has none is known by its tables: if two shared a lake, each would read past the other's changes.
// So a copy of a job that is to take a snapshot, or to replay from a place, is also known by that start.
func (j *flinkJob) lake(sink, offsetFile node, patterns []string, start string) string {
	identity := offsetFile.text
	if identity == "" {
		identity = strings.Join(slices.Sorted(slices.Values(patterns)), ",") + start
	}
	root := sink.text + "_freshet"
	scheme, rest := cutScheme(sink.text)
	if base := filepath.Base(sink.text); scheme != "" && !strings.Contains(rest, "/") || base == "/" || base == "." || base == ".." {
		// It has nothing beside it. Engines pass over a name that begins with _.
		root = strings.TrimSuffix(sink.text, "/") + "/_freshet_lakes"
	}
	sum := sha256.Sum256([]byte(j.id.text + " " + identity))
	return fmt.Sprintf("%s/%s-%x", root, j.sourceID(), sum[:4])
}

// target writes the one that keeps the job's files. The database is that of the URL.
func (j *flinkJob) target(sink node, database string, offsetFile node, takeOver TakeOver) {
	j.line(sink, "targets:")
	j.line(sink, "  flink:")
	j.line(sink, "    type: "+string(Flink))
	j.set(j.id, "    source:", j.sourceID())
	if j.id.text != j.sourceID() {
		j.set(j.id, "    prefix:", j.id.text)
	}
	j.set(sink, "    path:", sink.text)
	j.set(offsetFile, "    offset_file:", offsetFile.text)
	if offsetFile.text != "" {
		j.set(offsetFile, "    take_over:", string(takeOver))
	}
	if j.scheme == MongoDB {
		margin := j.take("freshet.margin")
		j.set(margin, "    margin:", margin.text)
	}
	status, name := j.path(j.take("status.store.path")), j.take("job.name")
	j.set(status, "    status_path:", status.text)
	j.set(name, "    job_name:", name.text)
	j.names("database_names", j.nameMap("database.name.map"))
	if j.scheme == MongoDB {
		j.names("table_names", j.qualified(j.nameMap("collection.name.map"), database))
	} else {
		j.names("table_names", j.qualified(j.nameMap("table.name.map"), database))
	}
}

func (j *flinkJob) nameMap(key string) (entries []node) {
	m := j.remove(key)
	if m.kind != mapNode && m.kind != nullNode {
		j.fail(m, "expected an object", `write it as {"name": "new_name"}`)
		return nil
	}
	for _, entry := range j.lastOfEach(m.children) {
		if entry.kind == nullNode {
			j.pass(entry, "it gives no name")
		} else if entry.text = strings.TrimSpace(entry.text); entry.text == "" {
			j.fail(entry, "expected a name", "give one, or remove the entry")
		} else {
			entries = append(entries, entry)
		}
	}
	return entries
}

// qualified gives a bare table's entry to each database that has no entry of its own for it.
func (j *flinkJob) qualified(entries []node, database string) (all []node) {
	for _, entry := range entries {
		if strings.Contains(entry.key, ".") && (j.scheme == MySQL || strings.HasPrefix(entry.key, j.databases[0]+".")) {
			all = append(all, entry)
			continue
		}
		table := strings.TrimPrefix(entry.key, database+".")
		for _, name := range j.databases {
			if entry.key = name + "." + table; !slices.ContainsFunc(slices.Concat(entries, all), func(other node) bool { return other.key == entry.key }) {
				all = append(all, entry)
			}
		}
	}
	return all
}

func (j *flinkJob) names(key string, entries []node) {
	for i, entry := range entries {
		if i == 0 {
			j.line(entry, "    "+key+":")
		}
		j.set(entry, "      "+yamlText(entry.key)+":", entry.text)
	}
}
