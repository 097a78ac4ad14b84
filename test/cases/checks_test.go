package cases_test

import (
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/verify"
)

func qualify(table string) string {
	if strings.Contains(table, ".") {
		return table
	}
	return database + "." + table
}

func (p *player) status(table string) admin.TableStatus { return p.lake.Table(p, qualify(table)) }

func (p *player) same(got, want string) {
	if got != want {
		p.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func (p *player) check(verb, rest string, rows []string) {
	p.checks++
	table, want, _ := strings.Cut(rest, " ")
	switch verb {
	case "says":
		if !strings.Contains(p.said, rest) {
			p.Errorf("the output lacks %q", rest)
		}
	case "equal":
		names := strings.Fields(rest)
		for i := range names {
			names[i] = qualify(names[i])
		}
		p.lake.Equal(p, p.named(p.source), names...)
		for _, t := range p.lake.Status(p).Tables {
			if len(names) == 0 || slices.Contains(names, t.Table) {
				p.equal = append(p.equal, t.Table)
			}
		}
	case "masked":
		expect := audit.Expect{Masks: map[string]string{}}
		for word := range strings.FieldsSeq(want) {
			if column, mask, is := strings.Cut(word, "="); is {
				expect.Masks[column] = mask
			} else {
				expect.HashKey = word
			}
		}
		p.same(p.lake.Difference(p, p.named(p.source), p.status(table), expect), "")
		p.equal = append(p.equal, qualify(table))
	case "differs":
		if p.lake.Difference(p, p.named(p.source), p.status(table), audit.Expect{}) == "" {
			p.Error("the table equals its source")
		}
	case "state":
		p.same(p.status(table).State, want)
	case "ops":
		p.same(p.lake.Ops(p, p.status(table).Directory), want)
	case "directory":
		p.same(undated(p.status(table).Directory), want)
	case "directories":
		p.same(p.directories(), rest)
	case "lake":
		p.query(rest, rows)
	case "hidden":
		p.search(strings.Fields(rest))
	default:
		p.Fatalf("there is no directive %q", verb)
	}
}

// verify must agree with the checks that found tables equal.
func (p *player) verify() {
	text, err := os.ReadFile(p.configFile())
	if err != nil {
		p.Fatal(err)
	}
	cfg, err := config.Parse(text, "freshet.yaml")
	if err != nil {
		p.Fatal(err)
	}
	reports, err := verify.Run(p.Context(), cfg, verify.Options{})
	if err != nil {
		p.Fatal(err)
	}
	p.lake.Verified(p, reports[0], p.equal...)
}

// undated shortens a directory's name to the table's part, with DATE for the day.
func undated(directory string) string {
	return regexp.MustCompile(`_v\d{8}`).ReplaceAllString(strings.TrimPrefix(directory, "erp_"+database+"__"), "_vDATE")
}

func (p *player) directories() string {
	paths, _ := filepath.Glob(p.lake.Dir + "/erp_*")
	var names []string
	for _, path := range paths {
		if !strings.HasSuffix(path, "_ddl") {
			names = append(names, undated(filepath.Base(path)))
		}
	}
	return strings.Join(names, " ")
}

func (p *player) query(sql string, want []string) {
	sql = regexp.MustCompile(`\{(log|current|directory) \S+\}`).ReplaceAllStringFunc(sql, func(match string) string {
		switch kind, table, _ := strings.Cut(strings.Trim(match, "{}"), " "); kind {
		case "log":
			return p.lake.Log(p.status(table).Directory)
		case "directory":
			return p.lake.Log("erp_" + database + "__" + table)
		default:
			return p.lake.Current(p.status(table))
		}
	})
	var got []string
	for _, row := range rig.DuckDB(p, sql).Text() {
		got = append(got, strings.TrimSpace("| "+strings.Join(row, " | ")))
	}
	p.same(strings.Join(got, "\n"), strings.Join(want, "\n"))
}

// search looks for secrets in all that Freshet has printed, in every stored
// byte and name, and in what every Parquet file holds once it is decompressed.
func (p *player) search(secrets []string) {
	places := map[string]string{"the output": p.heard}
	for _, path := range p.lake.Files(p, ".") {
		body, err := os.ReadFile(filepath.Join(p.lake.Dir, path))
		if err != nil {
			p.Fatal(err)
		}
		places[path] = path + string(body)
		if strings.HasPrefix(string(body), "PAR1") {
			places[path] += rig.DuckDB(p, "FROM read_parquet('"+filepath.Join(p.lake.Dir, path)+"')").String()
		}
	}
	for place, text := range places {
		for _, secret := range secrets {
			forms := []string{secret, hex.EncodeToString([]byte(secret)), base64.RawStdEncoding.EncodeToString([]byte(secret)[:len(secret)/3*3])}
			if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(form)) }) {
				p.Errorf("%s has %q", place, secret)
			}
		}
	}
}
