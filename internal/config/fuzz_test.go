package config

import (
	"errors"
	"math/big"
	"net/url"
	"path"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

// refused fails the test for an error without a cause and a remedy.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if e, is := errors.AsType[*Error](err); err != nil && (!is || e.Cause == "" || e.Remedy == "") {
		t.Fatalf("incomplete error: %#v", err)
	}
	return err != nil
}

// FuzzURL holds a source's URL to the one that it prints, and a password to itself.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{
		"mysql://u:p@[::1]:3307/d%2F?tls=verify", "jdbc:postgresql://h/d?user=u@x&ssl=true", "mongodb://a,b:1/d?replicaSet=r&authSource=x",
		"mongodb+srv://u@h/?tls=false", "snowplow+s3://bucket/prefix/", "postgres://u@h/d?ca=a%26b.pem",
	} {
		f.Add(seed, "p/?#@:%")
	}
	f.Fuzz(func(t *testing.T, text, password string) {
		if with, err := parseSourceURL("mysql://u:" + url.QueryEscape(password) + "@h/d"); !refused(t, err) && !strings.Contains(password, " ") {
			if want, _ := parseSecret(password); with.Password.Reveal() != want.Reveal() || with.Addr() != "h:3306" {
				t.Fatalf("the password became %q, at %s", with.Password.Reveal(), with)
			}
		}
		u, err := parseSourceURL(text)
		if refused(t, err) {
			return
		}
		u.Password = Secret{}
		if again, err := parseSourceURL(u.Template()); err != nil || again != u {
			t.Fatalf("%#v prints as %s, which is %#v: %v", u, u.Template(), again, err)
		}
	})
}

// FuzzLocation holds the place of a lake, an export or an offset file to the form that is kept of it.
func FuzzLocation(f *testing.F) {
	for _, seed := range []string{"s3://bucket/a/", "hdfs://[::1]:8020/a/", "gs://bucket/a", "s3a://b/c", "file:///a", "./lake"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for i, parse := range []func(string) (string, error){parseLake, parseExportPath, parseFlinkPath, parseOffsetFile} {
			if kept, err := parse(text); !refused(t, err) {
				if again, err := parse(kept); err != nil || again != kept {
					t.Fatalf("parser %d keeps %q, and makes %q of that: %v", i, kept, again, err)
				}
			}
		}
	})
}

// FuzzGlob holds a glob to path.Match, and an escaped name in a list to that name alone.
func FuzzGlob(f *testing.F) {
	f.Add(`a*[^b-d\]]?\*`, "axxeé*")
	f.Add(`/a.+/`, "ends in a space ")
	f.Fuzz(func(t *testing.T, glob, name string) {
		if name == "" || !utf8.ValidString(glob+" "+name) {
			return
		}
		got := validGlob(glob) && matchGlob(glob, name)
		// Its * stops at a slash and may take half a character, and it knows no [!a].
		alike := !strings.Contains(glob+name, "/") && !strings.Contains(glob, "[!") && (!strings.Contains(glob, "*") || utf8.RuneCountInString(name) == len(name))
		if want, err := path.Match(glob, name); alike && err == nil && got != want {
			t.Fatalf("%q matches %q: %v", glob, name, got)
		}
		var escaped strings.Builder
		for _, r := range name {
			if !unicode.IsLetter(r) {
				escaped.WriteByte('\\')
			}
			escaped.WriteRune(r)
		}
		patterns, err := (&Source{}).readPatterns(node{kind: scalarNode, text: " d." + escaped.String() + " , e.f"})
		source := Source{Tables: patterns}
		if only, is := literal(escapeGlob(name)); err != nil || len(patterns) != 2 || !source.Selects("d", name) || source.Selects("d", name+"x") || !is || only != name {
			t.Fatalf("%q gives %q and %q: %v", name, patterns, only, err)
		}
	})
}

// FuzzAmount holds a duration, a schedule and a share to their own texts.
func FuzzAmount(f *testing.F) {
	for _, seed := range []string{"1h 30m", "30D", "65535d", "1.5m", "95.5 %", "1e-3", "010"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n := node{kind: scalarNode, text: text}
		if d, err := readDuration(n); !refused(t, err) {
			if again, err := ParseDuration(d.String()); err != nil || again != d || d <= 0 {
				t.Fatalf("%s was read back as %s: %v", d, again, err)
			}
		}
		if d, err := readSchedule(n); !refused(t, err) && (d%time.Minute != 0 || d < time.Minute || d > 8*time.Hour) {
			t.Fatalf("the schedule is %s", d)
		}
		if share, err := readShare(n); !refused(t, err) && (share.Sign() < 0 || share.Cmp(big.NewRat(1, 1)) > 0) {
			t.Fatalf("the share is %s", share)
		}
		if number, ok := parseNumber(text); ok {
			got, _ := number.Float64()
			if want, _ := strconv.ParseFloat(text, 64); got != want {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

// FuzzStart holds a start, and a flink-cdc-multi job's offset, to the start that it prints as.
func FuzzStart(f *testing.F) {
	for _, seed := range []string{
		"2024-04-01 05:00 +02:00", "bin.000214, 88731\n", "0-1-5,", "3e11fa47-71ca-11e1-9e33-c80aa9429562:tag:1-5", "16/B374D848", "24023128",
		"1741000000123", `{"_data": "8265F1A2B300000001"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, scheme := range []string{MySQL, PostgreSQL, MongoDB} {
			for _, parse := range []func(string, string) (Start, error){parseStart, ParseFlinkOffset} {
				start, err := parse(scheme, text)
				if refused(t, err) || start.Kind < StartTime || start.Time.Year() < 1 || start.Time.Year() > 9999 {
					continue
				}
				printed := start.Position
				if start.Kind == StartTime {
					printed = start.Time.Format(time.RFC3339Nano)
				} else if scheme == MySQL {
					// The comma tells a MariaDB GTID from a date.
					printed += ","
				}
				if again, err := parseStart(scheme, printed); err != nil || again != start {
					t.Fatalf("%s's %+v prints as %q, which is %+v: %v", scheme, start, printed, again, err)
				}
			}
		}
	})
}

// FuzzFlinkJob holds a job's conversion to what the job itself runs as.
func FuzzFlinkJob(f *testing.F) {
	for _, job := range []string{mysqlJob, mongoJob, postgresJob} {
		f.Add(jobWith(job))
	}
	f.Add(jobWith(mysqlJob, `"source.table.list": "shop.orders_[0-9]+, shop.a"`, `"table.name.map": {"shop.a": "shop.b"}`))
	f.Fuzz(func(t *testing.T, job []byte) {
		conversion, err := Convert(job, "job.json")
		if refused(t, err) {
			return
		}
		want := conversion.Config.Sources[0]
		if conversion.Variable != "" {
			t.Setenv(conversion.Variable, "password")
		}
		converted, err := Parse(conversion.YAML, "freshet.yaml")
		if err != nil {
			t.Fatalf("%v in\n%s", err, conversion.YAML)
		}
		got := converted.Sources[0]
		if got.URL.Password = want.URL.Password; !reflect.DeepEqual(got, want) || converted.Lake != conversion.Config.Lake {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
	})
}
