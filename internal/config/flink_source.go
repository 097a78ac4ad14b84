package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (j *flinkJob) translate() {
	kind := j.need("source.type")
	switch strings.ToLower(kind.text) {
	case "mysql":
		j.scheme = MySQL
	case "mongodb", "mongo":
		j.scheme = MongoDB
	case "postgres", "postgresql":
		j.scheme = PostgreSQL
	case "oracle":
		j.fail(kind, "Freshet cannot read Oracle", "keep this job on flink-cdc-multi; MySQL, MongoDB and PostgreSQL jobs can move")
	default:
		j.fail(kind, quote(kind.text)+" is no type of source", "use mysql, mongodb or postgres")
	}
	j.id = j.need("source.id")
	sink := j.path(j.need("sink.path"))
	offsetFile := j.offsetFile()
	if j.err != nil {
		return
	}
	j.line(j.id, "sources:")
	j.line(j.id, "  "+yamlText(j.sourceID())+":")
	database := j.server()
	tables := j.tables()
	before, start := len(j.lines), ""
	takeOver, keepsOffset := j.startup(offsetFile)
	if !keepsOffset {
		j.pass(offsetFile, "with offset.value or snapshot.only, the offset file is neither read nor written")
		offsetFile.text, takeOver, start = "", "", strings.Join(strings.Fields(yamlOf(j.lines[before:])), " ")
	}
	j.line(j.id, "    resnapshot: false # a schema change brings no READ rows")
	j.lines = slices.Insert(j.lines, 0, yamlLine{from: sink, text: "lake: " + yamlText(unexpandable(j.lake(sink, offsetFile, tables, start)))})
	j.target(sink, database, offsetFile, takeOver)
}

// server writes the URL and the password, and returns the URL's database.
func (j *flinkJob) server() string {
	u := url.URL{Scheme: j.scheme}
	var at, user node
	var database string
	if j.scheme == MongoDB {
		at, user = j.need("source.hosts"), j.take("source.username")
		options := j.take("mongodb.connection.options")
		database = j.need("source.database.name").text
		j.databases, u.Host = []string{database}, strings.Join(commaList(at.text), ",")
		u.RawQuery = j.mongoOptions(options, user.text != "")
	} else {
		at, user = j.need("source.hostname"), j.need("source.username")
		port := j.need("source.port")
		number, err := between(1, 65535)(node{kind: scalarNode, key: port.key, line: port.line, text: unexpandable(port.text)})
		j.err = cmp.Or(j.err, err)
		u.Host = net.JoinHostPort(strings.Trim(at.text, "[]"), strconv.Itoa(number))
		if j.scheme == MySQL {
			list := j.need("source.database.list", "source.database.name")
			if j.databases = commaList(list.text); len(j.databases) == 0 {
				j.fail(list, "it names no database", "name one")
			}
		} else {
			database, j.databases = j.need("source.database.name").text, []string{j.need("source.schema.name").text}
		}
	}
	if strings.ContainsAny(at.text, "/@?# ") && j.scheme != MongoDB || strings.ContainsAny(at.text, "/@?#") {
		j.fail(at, "this is not a host's name or address", "leave out any scheme, login and path")
	}
	if j.password = j.exact("source.password"); user.text != "" {
		u.User = url.User(user.text)
	} else {
		j.pass(j.password, "there is no source.username")
		j.password.text = ""
	}
	login := ""
	if u.User != nil {
		login = u.User.String() + "@"
	}
	path := "/" + strings.ReplaceAll(url.PathEscape(database), "@", "%40")
	j.set(at, "    url:", strings.TrimSuffix(j.scheme+"://"+login+u.Host+path+"?"+u.RawQuery, "?"))
	if j.password.text != "" {
		j.lines = append(j.lines, yamlLine{text: "    password: ${" + j.variable() + "}", secret: true})
	}
	switch j.scheme {
	case PostgreSQL:
		j.line(at, "    slot: flink")
		j.line(at, "    publication: dbz_publication")
	case MongoDB:
		form := j.take("mongodb.deserialization.mode")
		j.set(form, "    documents:", cmp.Or(form.text, string(TopLevelType)))
	}
	return database
}

// mongoOptions keeps those that Freshet knows. The job's URI named no database, so its user is one of admin's.
func (j *flinkJob) mongoOptions(options node, login bool) string {
	d, kept := dialectOf(MongoDB), []string{}
	known := slices.Concat(d.options, d.tlsKeys, d.caKeys, []string{"tls"})
	for option := range strings.FieldsFuncSeq(strings.TrimPrefix(options.text, "?"), func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(option, "=")
		if slices.ContainsFunc(known, func(key string) bool { return strings.EqualFold(key, name) }) {
			kept, login = append(kept, strings.ReplaceAll(option, "@", "%40")), login && !strings.EqualFold(name, "authSource")
		} else {
			j.pass(options, "its option "+quote(name)+" is none of Freshet's")
		}
	}
	if login {
		kept = append(kept, "authSource=admin")
	}
	query := strings.Join(kept, "&")
	if _, err := parseURL("mongodb://user@host/?" + query); err != nil {
		j.err = cmp.Or(j.err, options.locate(err))
	}
	return query
}

// tables writes the selection, and returns its patterns.
func (j *flinkJob) tables() (patterns []string) {
	var list node
	if j.scheme == MongoDB {
		list = j.need("source.collection.list", "source.collection.name")
	} else {
		list = j.take("source.table.list")
	}
	for _, entry := range commaList(list.text) {
		patterns = append(patterns, j.patterns(list, entry)...)
	}
	if list.text == "" {
		for _, database := range j.databases {
			patterns = append(patterns, escapeGlob(database)+".*")
		}
	} else if len(patterns) == 0 {
		j.fail(list, "no entry is of "+quote(strings.Join(j.databases, ", ")), "write each as database.table, or for PostgreSQL as schema.table")
	}
	for _, database := range j.databases {
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return strings.HasPrefix(pattern, escapeGlob(database)+".") }) {
			j.pass(list, "it has no entry of database "+quote(database)+", which is therefore not read")
		}
	}
	j.line(list, "    tables:")
	for _, pattern := range patterns {
		j.set(list, "      -", pattern)
	}
	return patterns
}

// patterns returns an entry's, for each of the job's databases that it is of.
func (j *flinkJob) patterns(list node, entry string) (patterns []string) {
	database, table, found := cutEntry(entry)
	if !found && len(j.databases) > 1 {
		j.fail(list, quote(entry)+" names no database", "write it as database.table")
	} else if !found || list.key == "source.collection.name" && database != j.databases[0] {
		database, table = j.databases[0], entry
	}
	pattern, valid := tablePattern(table)
	expression := wholeName(database)
	if !valid || expression == nil && !slices.Contains(j.databases, database) {
		j.fail(list, quote(entry)+" is no name, and no regular expression that Freshet can read", "write it without look-arounds, back-references and commas")
		return nil
	}
	for _, name := range j.databases {
		if name == database || !slices.Contains(j.databases, database) && expression.MatchString(name) {
			patterns = append(patterns, escapeGlob(name)+"."+pattern)
		}
	}
	if len(patterns) == 0 {
		j.pass(list, "its entry "+quote(entry)+" is of no database that the job reads")
	}
	return patterns
}

// startup writes the mode and the start, and says what becomes of the offset file.
func (j *flinkJob) startup(offsetFile node) (_ TakeOver, keepsOffset bool) {
	mode, value, only := j.take("startup.mode"), j.take("offset.value"), j.take("snapshot.only")
	var local, zone node
	if j.scheme == MySQL {
		local, zone = j.take("datetime.offset"), j.take("source.timezone")
	}
	if local.text == "" {
		j.pass(zone, "only datetime.offset needs a zone; TIMESTAMP values are read in UTC")
	}
	word := strings.ToLower(mode.text)
	if j.scheme == MongoDB && word != "offset" && value.text != "" {
		j.pass(value, `a MongoDB job reads it only if startup.mode is "offset"`)
		value.text = ""
	}
	cdc := func(from node, start string) {
		j.line(from, "    mode: cdc")
		j.set(from, "    start:", start)
	}
	switch {
	case j.flag(only):
		j.line(only, "    mode: snapshot")
		for _, key := range []node{mode, value, local} {
			j.pass(key, "snapshot.only reads no log")
		}
		return "", false
	case local.text != "":
		j.pass(value, "datetime.offset wins over it")
		cdc(local, j.instant(local, zone))
		return TakeOverNever, value.text == ""
	case value.text != "":
		start, err := ParseFlinkOffset(j.scheme, value.text)
		j.err = cmp.Or(j.err, value.locate(err))
		cdc(value, cmp.Or(start.Position, start.Time.Format(time.RFC3339Nano)))
		return "", false
	case word == "timestamp":
		j.fail(mode, "there is no datetime.offset to start from", "add one to a MySQL job, or choose another mode")
	case word == "offset" && j.scheme == MySQL:
		if offsetFile.text == "" {
			j.fail(mode, "there is no offset to start from", "add offset.store.path or offset.value")
		}
		return TakeOverAlways, true
	case word == "latest", word == "earliest":
		cdc(mode, word)
	case word != "" && word != "initial" && word != "offset":
		j.pass(mode, "flink-cdc-multi takes an unknown mode for initial, and so does Freshet")
	}
	return "", true
}

func (j *flinkJob) flag(n node) bool {
	if n.text == "" {
		return false
	}
	n.text = unexpandable(n.text)
	set, err := readBool(n)
	j.err = cmp.Or(j.err, err)
	return set
}

// instant reads a local time in a zone as Java names it.
func (j *flinkJob) instant(local, zone node) string {
	when, zoned, ok := parseTime(local.text)
	if !ok {
		j.fail(local, quote(local.text)+" is not a time", "write it like 2025-03-01T00:00:00")
	} else if !zoned {
		location, err := time.LoadLocation(zone.text)
		if offset := regexp.MustCompile(`^(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?$`).FindStringSubmatch(zone.text); offset != nil {
			east, _ := time.ParseDuration(fmt.Sprintf("%s%sh0%sm", offset[1], offset[2], offset[3]))
			location = time.FixedZone(zone.text, int(east.Seconds()))
		} else if err != nil {
			j.fail(zone, quote(zone.text)+" is no time zone that this machine knows", "write it like Asia/Shanghai or +08:00")
			return ""
		}
		when = time.Date(when.Year(), when.Month(), when.Day(), when.Hour(), when.Minute(), when.Second(), when.Nanosecond(), location)
	}
	return when.Format(time.RFC3339Nano)
}

// ParseFlinkOffset reads the content of a flink-cdc-multi job's offset file, for a source of that scheme. Any error is an *Error.
func ParseFlinkOffset(scheme, text string) (Start, error) {
	text = strings.TrimSpace(text)
	number, err := strconv.ParseUint(text, 10, 63)
	example := "a file and a position, such as mysql-bin.000214,88731"
	switch parts := commaList(text); scheme {
	case MongoDB:
		// Seconds would be a time in 1970.
		if example = "milliseconds since 1970, such as 1741000000123"; err == nil && len(text) == 13 {
			return Start{Kind: StartTime, Time: time.UnixMilli(int64(number)).UTC()}, nil
		}
	case PostgreSQL:
		if example = "an LSN in decimal, such as 24023128"; err == nil && number > 0 {
			return Start{Kind: StartPosition, Position: fmt.Sprintf("%X/%X", number>>32, uint32(number))}, nil
		}
	default:
		if isFilePosition(parts) {
			return Start{Kind: StartPosition, Position: strings.Join(parts, ",")}, nil
		}
	}
	return Start{}, &Error{Cause: quote(text) + " is no offset of a " + scheme + " job", Remedy: "write " + example}
}
