package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// These have one key on each of their lines, and the keys that a test adds begin on line 9.
const (
	mysqlJob = `{"source.type": "mysql",
"source.id": "Erp-1",
"source.hostname": "db.internal", "source.port": "3307",
"source.username": "cdc@corp",
"source.password": "p${HOME}\/ :@#",
"source.database.list": "shop, bill-ing",
"sink.path": "s3a://acme/ods/",
"offset.store.path": "s3://acme/offsets/"`
	mongoJob = `{"source.type": "mongo",
"source.id": "app",
"source.hosts": "a.internal:27017, b.internal:27018",
"source.username": "cdc",
"source.password": "iam",
"source.database.name": "store", "source.collection.name": "carts.old",
"sink.path": "file:///data/ods",
"offset.store.file.path": "/data/app.txt"`
	postgresJob = `{"source.type": "postgres",
"source.id": "9.pg",
"source.hostname": "::1", "source.port": 5432,
"source.username": "cdc",
"source.password": "x",
"source.database.name": "crm", "source.schema.name": "sales",
"sink.path": "hdfs://namenode:8020/ods",
"_comment": "one"`
)

func jobWith(job string, keys ...string) []byte {
	return []byte(strings.Join(append([]string{job}, keys...), ",\n") + "}")
}

func mustParseJob(t *testing.T, job string, keys ...string) *Config {
	t.Helper()
	c, err := Parse(jobWith(job, keys...), "job.json")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestFlinkJobs(t *testing.T) {
	c := mustParseJob(t, mysqlJob, `"database.name.map": {"shop": "prod"}`, `"job.name": "null"`, `"status.store.path": "s3n://acme/status"`,
		`"table.name.map": {"orders": "o1", "shop.orders": "o2", "shop.a-b": "${x}"}`)
	s := c.Sources[0]
	wantSame(t, "url", s.URL.String(), "mysql://cdc%40corp@db.internal:3307/")
	wantSame(t, "password", s.URL.Password.Reveal(), "p${HOME}/ :@#")
	wantSame(t, "tables", s.Tables, []string{"shop.*", "bill-ing.*"})
	wantSame(t, "policy", fmt.Sprint(s.Mode, " ", s.OnDDL, " ", s.Resnapshot), "snapshot+cdc halt false")
	wantSame(t, "target", *c.Targets[0].Flink, FlinkOptions{
		Source: "erp_1", Path: "s3://acme/ods", Prefix: "Erp-1", SnapshotRows: true, OffsetFile: "s3://acme/offsets/Erp-1_offset.txt",
		DatabaseNames: map[string]string{"shop": "prod"}, TableNames: map[string]string{"bill-ing.orders": "o1", "shop.orders": "o2", "shop.a-b": "${x}"},
		StatusPath: "s3://acme/status", JobName: "null", TakeOver: TakeOverAuto, Margin: 6 * time.Hour,
	})

	c = mustParseJob(t, mongoJob, `"mongodb.connection.options": "replicaSet=rs0&maxPoolSize=5"`, `"collection.name.map": {"carts.old": "c"}`, `"freshet.margin": "2d"`)
	s = c.Sources[0]
	wantSame(t, "url", s.URL.Template(), "mongodb://cdc:PASSWORD@a.internal:27017,b.internal:27018/store?authSource=admin&replicaSet=rs0")
	wantSame(t, "a password that looks like a reference", s.URL.Password.Reveal(), "iam")
	wantSame(t, "selection", []bool{s.Selects("store", "carts.old"), s.Selects("store", "carts")}, []bool{true, false})
	wantSame(t, "documents", s.Documents, TopLevelType)
	wantSame(t, "names", c.Targets[0].Flink.TableNames, map[string]string{"store.carts.old": "c"})
	wantSame(t, "margin", c.Targets[0].Flink.Margin, 48*time.Hour)
	wantSame(t, "unused", c.Unused, []Unused{{"mongodb.connection.options", 9, `its option "maxPoolSize" is none of Freshet's`}})

	c = mustParseJob(t, postgresJob, `"source.table.list": "deals, sales.leads"`, `"table.name.map": {"deals": "d", "sources": "s"}`)
	s = c.Sources[0]
	wantSame(t, "source", []string{s.ID, s.URL.String(), s.Slot, s.Publication}, []string{"9_pg", "postgres://cdc@[::1]:5432/crm", "flink", "dbz_publication"})
	wantSame(t, "tables", s.Tables, []string{"sales.deals", "sales.leads"})
	wantSame(t, "names", c.Targets[0].Flink.TableNames, map[string]string{"sales.deals": "d", "sales.sources": "s"})
	wantSame(t, "prefix", c.Targets[0].Flink.Prefix, "9.pg")
}

func TestFlinkTableLists(t *testing.T) {
	tables := []string{"shop.orders", "shop.order_1", "shop.order_22", "shop.order_x", "shop.a_log", "bill-ing.orders", "other.orders"}
	for list, want := range map[string]string{
		`shop.orders, bill-ing.*`: "shop.orders bill-ing.orders",
		`shop.order_\\d+`:         "shop.order_1 shop.order_22",
		`shop.order_.*`:           "shop.order_1 shop.order_22 shop.order_x",
		`shop\\.order_[0-9]`:      "shop.order_1",
		`shop.(ORDERS|a_log)`:     "shop.orders shop.a_log",
		`shop..*_log`:             "shop.a_log",
		`shop.*_log`:              "shop.a_log",
		`.*\\.orders`:             "shop.orders bill-ing.orders",
		`bill.*.orders`:           "bill-ing.orders",
		`shop.a_log,other.orders`: "shop.a_log",
	} {
		s, selected := mustParseJob(t, mysqlJob, `"source.table.list": "`+list+`"`).Sources[0], []string{}
		for _, name := range tables {
			if database, table, _ := strings.Cut(name, "."); s.Selects(database, table) {
				selected = append(selected, name)
			}
		}
		wantSame(t, list, strings.Join(selected, " "), want)
	}
	old := strings.Replace(mysqlJob, `.list": "shop, bill-ing"`, `.name": "shop"`, 1)
	wantSame(t, "the old keys", mustParseJob(t, old, `"source.table.list": "a,shop.b"`).Sources[0].Tables, []string{"shop.a", "shop.b"})
}

func TestFlinkStarts(t *testing.T) {
	at := func(text string) Start {
		when, _ := time.Parse(time.RFC3339, text)
		return Start{Kind: StartTime, Time: when}
	}
	for _, c := range []struct {
		job, keys string
		mode      Mode
		start     Start
		takeOver  TakeOver
		file      bool
	}{
		{mysqlJob, `"startup.mode": "Latest"`, ModeCDC, Start{}, TakeOverAuto, true},
		{mysqlJob, `"startup.mode": "earliest"`, ModeCDC, Start{Kind: StartEarliest}, TakeOverAuto, true},
		{mysqlJob, `"startup.mode": "offset"`, ModeSnapshotCDC, Start{}, TakeOverAlways, true},
		{mysqlJob, `"offset.value": "bin.000002, 77"`, ModeCDC, Start{Kind: StartPosition, Position: "bin.000002,77"}, TakeOverAuto, false},
		{mysqlJob, `"datetime.offset": "2025-03-01T08:00:00", "source.timezone": "GMT+8"`, ModeCDC, at("2025-03-01T00:00:00Z"), TakeOverNever, true},
		{mysqlJob, `"datetime.offset": "2025-03-01T08:00:00"`, ModeCDC, at("2025-03-01T08:00:00Z"), TakeOverNever, true},
		{mysqlJob, `"snapshot.only": "TRUE"`, ModeSnapshot, Start{}, TakeOverAuto, false},
		{mongoJob, `"startup.mode": "offset", "offset.value": 1741000000000`, ModeCDC, at("2025-03-03T11:06:40Z"), TakeOverAuto, false},
		{mongoJob, `"offset.value": 1741000000000`, ModeSnapshotCDC, Start{}, TakeOverAuto, true},
		{postgresJob, `"offset.value": "4294967551"`, ModeCDC, Start{Kind: StartPosition, Position: "1/FF"}, TakeOverAuto, false},
	} {
		got := mustParseJob(t, c.job, c.keys)
		s, o := got.Sources[0], got.Targets[0].Flink
		wantSame(t, c.keys, fmt.Sprint(s.Mode, s.Start, o.TakeOver, o.OffsetFile != ""), fmt.Sprint(c.mode, c.start, c.takeOver, c.file))
	}
}

func TestFlinkUnusedKeys(t *testing.T) {
	c := mustParseJob(t, mysqlJob, `"_offset.value": "x" /* a comment */`, `"checkpoint.interval": 30`, `"mysql.server.id.range": "1-4"`,
		`"source.timezone": "UTC"`, `"job.name": "a"`, `"job.name": "b"`, `"startup.mode": "soon"`, `"sink.pth": "x", // and a last comma`+"\n")
	var listed []string
	for _, unused := range c.Unused {
		listed = append(listed, fmt.Sprint(unused.Line, " ", unused.Key))
	}
	wantSame(t, "keys", listed, []string{"9 _offset.value", "10 checkpoint.interval", "11 mysql.server.id.range", "12 source.timezone", "13 job.name", "15 startup.mode", "16 sink.pth"})
	wantSame(t, "a database that is left out", mustParseJob(t, mysqlJob, `"source.table.list": "shop.*"`).Unused,
		[]Unused{{"source.table.list", 9, `it has no entry of database "bill-ing", which is therefore not read`}})
	wantSame(t, "the last of two", c.Targets[0].Flink.JobName, "b")
}

func TestFlinkFaults(t *testing.T) {
	for _, c := range []struct{ job, key, want string }{
		{mysqlJob, `"source.type": "Oracle"`, "job.json:9: source.type: Freshet cannot read Oracle"},
		{mysqlJob, `"source.port": "many"`, `job.json:9: source.port: "many" is not a whole number`},
		{mysqlJob, `"source.hostname": " "`, "job.json:9: the job has no source.hostname"},
		{mysqlJob, `"source.hostname": "jdbc:mysql://x"`, "job.json:9: source.hostname: this is not a host"},
		{mysqlJob, `"sink.path": "oss://x/y"`, "job.json:9: sink.path: this is not a place for files"},
		{mysqlJob, `"source.id": "../x"`, "job.json:9: source.id: "},
		{mysqlJob, `"source.table.list": "orders"`, `job.json:9: source.table.list: "orders" names no database`},
		{mysqlJob, `"source.table.list": "shop.(?!tmp).*"`, "job.json:9: source.table.list: "},
		{mysqlJob, `"source.table.list": "shpo.orders"`, "job.json:9: source.table.list: no entry is of"},
		{mysqlJob, `"source.table.list": ["shop.orders"]`, "job.json:9: source.table.list: expected a single value"},
		{mysqlJob, `"table.name.map": {` + "\n" + `"shop.a": "../b"}`, "job.json:10: shop.a: "},
		{mysqlJob, `"offset.value": "77"`, "job.json:9: offset.value: "},
		{mysqlJob, `"startup.mode": "timestamp"`, "job.json:9: startup.mode: there is no datetime.offset"},
		{mysqlJob, `"datetime.offset": "2025-03-01T08:00:00", "source.timezone": "Mars"`, "job.json:9: source.timezone: "},
		{mysqlJob, `"source.password": "hunter2" "a": 1`, "job.json:9: this is not valid JSON"},
		{mysqlJob, `"a": ` + strings.Repeat("[", 5000), "job.json:9: the config is nested too deeply"},
		{mongoJob, `"mongodb.deserialization.mode": "bson"`, `job.json:9: mongodb.deserialization.mode: "bson" is not a known value`},
		{mongoJob, `"mongodb.connection.options": "tls=maybe"`, "job.json:9: mongodb.connection.options: "},
	} {
		_, err := Parse(jobWith(c.job, c.key), "job.json")
		if _, ours := errors.AsType[*Error](err); !ours || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s: got %v, want %s", c.key, err, c.want)
		}
	}
	if _, _, err := ParseForDeployment(jobWith(mysqlJob), "job.json"); err == nil || !strings.Contains(err.Error(), "init --from") {
		t.Errorf("a deployment gives %v", err)
	}
}

func TestFlinkJobsKeepTheirOwnLakes(t *testing.T) {
	lake := func(job string, keys ...string) string { return mustParseJob(t, job, keys...).Lake }
	first := lake(mysqlJob)
	wantSame(t, "beside the sink", strings.HasPrefix(first, "s3://acme/ods_freshet/Erp-1-"), true)
	wantSame(t, "after edits", lake(mysqlJob, `"source.table.list": "shop.a"`, `"startup.mode": "latest"`, `"sink.path": "s3://acme/ods"`), first)
	for _, job := range []string{mysqlJob, strings.Replace(mysqlJob, "offset.store", "_offset.store", 1)} {
		lakes := map[string]bool{lake(job): true}
		for _, key := range []string{`"snapshot.only": true`, `"offset.value": "b.1,4"`, `"offset.value": "b.1,5"`} {
			lakes[lake(job, key)] = true
		}
		wantSame(t, "the lakes of a job and of three copies", len(lakes), 4)
	}
	wantSame(t, "with another offset file", lake(mysqlJob, `"offset.store.path": "s3://acme/other"`) != first, true)
	wantSame(t, "with none, and other tables", lake(postgresJob, `"source.table.list": "a"`) != lake(postgresJob), true)
	wantSame(t, "at a bucket's root", strings.HasPrefix(lake(mysqlJob, `"sink.path": "s3://acme"`), "s3://acme/_freshet_lakes/"), true)
}

func TestFlinkConversionRunsAlike(t *testing.T) {
	for job, variable := range map[string]string{mysqlJob: "ERP_1_PASSWORD", mongoJob: "APP_PASSWORD", postgresJob: "DB_9_PG_PASSWORD"} {
		text := jobWith(job, `"source.password": "p${HOME}'\""`, `"job.name": "a: #${b}\n"`, `"database.name.map": {"null": "~", "<<": "x"}`)
		conversion, err := Convert(append([]byte("\ufeff"), text...), "job.json")
		if err != nil {
			t.Fatal(err)
		}
		wantSame(t, "variable", conversion.Variable, variable)
		t.Setenv(variable, `p${HOME}'"`)
		got, err := Parse(conversion.YAML, "freshet.yaml")
		if err != nil || strings.Contains(string(conversion.YAML), "HOME") {
			t.Fatalf("%v in\n%s", err, conversion.YAML)
		}
		got.Unused = conversion.Config.Unused
		wantSame(t, "config", got, conversion.Config)
	}
}

func TestFlinkTargetFaults(t *testing.T) {
	for targets, want := range map[string]string{
		`{a: {type: flink-cdc-multi, source: crm, path: ods}}`:                                                                                     "there is no source",
		`{a: {type: flink-cdc-multi, source: erp, path: lake}}`:                                                                                    "would be mixed",
		`{a: {type: flink-cdc-multi, source: erp, path: ods, take_over: always}}`:                                                                  "no offset_file",
		`{a: {type: flink-cdc-multi, source: erp, path: ods, table_names: {t: u}}}`:                                                                "names no database",
		`{a: {type: flink-cdc-multi, source: erp, path: ods, offset_file: o}, b: {type: flink-cdc-multi, source: erp, path: two, offset_file: o}}`: "share an offset file",
	} {
		_, err := Parse([]byte("lake: lake\nsources: {erp: {url: 'mysql://u@h/d'}}\ntargets: "+targets), "c.yaml")
		if err == nil || !strings.HasPrefix(err.Error(), "c.yaml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", targets, err, want)
		}
	}
}
