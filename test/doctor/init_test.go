package doctor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// follow runs the commands that init printed, as one script, and types the password when it is asked for.
func follow(t *testing.T, p *drive.Project, printed drive.Result) {
	t.Helper()
	script := strings.Join(regexp.MustCompile(`(?m)^  \S.*\n`).FindAllString(printed.Stdout, -1), "")
	p.Shell(0, "set -e; {\n"+script+`} <<<"$ERP_PASSWORD"`).Prints("0 problems", "caught up")
}

func TestInitMySQL(t *testing.T) {
	t.Parallel()
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(10)
	p.Exec("CREATE TABLE visits (page TEXT)", "ANALYZE TABLE orders")
	printed := p.Run(0, "init", p.URL()).Prints("2 tables", "(none)")
	if !regexp.MustCompile(`orders +10 +16 kB +id\n`).MatchString(printed.Stdout) {
		t.Errorf("no line for orders in %s", printed)
	}
	written := p.Read("freshet.yaml")
	t.Log(printed.Stdout, written)
	drive.Contains(t, written, "# yaml-language-server: $schema=freshet.schema.json\n", "#   "+p.Table("visits")+": {key: [COLUMN]}")
	drive.Equal(t, "the schema", p.Read("freshet.schema.json"), string(config.Schema()))
	follow(t, p, printed)
	p.Lake.Source = "mysql"
	p.Lake.Equal(t, p.Server, p.Table("orders"))

	p.Run(2, "init", p.URL(), "other").Says("freshet.yaml exists", "--force")
	p.Run(1, "init", strings.Replace(p.URL(), rig.MySQLPassword, "wrong", 1), "--force").Says("no config was written", "refused the login")
	p.Run(1, "init", p.URL()+"x", "--force").Says("has no database")
	drive.Equal(t, "the config after three refusals", p.Read("freshet.yaml"), written)
	p.Run(0, "init", p.URL(), "other", "--force")
	drive.Contains(t, p.Read("freshet.yaml"), "other")
	follow(t, p, p.Run(0, "init", p.URL(), "it's #2: ${here}", "-c", "my configs/shop.yaml"))
	drive.Contains(t, p.Read("my configs/freshet.schema.json")+p.Read("it's #2: ${here}/_freshet/mysql/offset.json"), "orders")

	p.Run(2, "init").Says("give a database's URL")
	p.Run(2, "init", "lake", p.URL())
	p.Run(2, "init", p.URL(), "-c", "s3://bucket/freshet.yaml").Says("only to this machine")
	p.Run(2, "init", p.URL(), "--from", "job.json").Says("--from")
}

func TestInitPostgresWhateverTheNames(t *testing.T) {
	server := postgres.Get(t)
	names := []string{"!a, b", "${HOME}", "*", "/x/", "a.b", `back\slash`, "it's \"x\"", "null", "spaced ", "订单 #1\n: [\u2028\x1b"}
	p := onPostgres(t, server)
	for _, name := range names {
		p.admin(`SET ROLE app; CREATE TABLE "` + strings.ReplaceAll(name, `"`, `""`) + `" AS SELECT generate_series(1, 5) AS id; ANALYZE`)
	}
	var listed drive.Document[struct{ Tables []admin.SourceTable }]
	drive.Must(t, json.Unmarshal([]byte(p.Run(0, "init", server.URL(p.Database), "--force", "--json").Stdout), &listed))
	t.Setenv("POSTGRES_PASSWORD", "x")
	written := p.Read("freshet.yaml")
	t.Log(written)
	enabled := func(keys string) *config.Source {
		cfg, err := config.Parse([]byte(regexp.MustCompile(`(?m)^    # (`+keys+`)`).ReplaceAllString(written, "    $1")), "freshet.yaml")
		drive.Must(t, err)
		return cfg.Sources[0]
	}
	hinted, only, but := enabled("table_options|  "), enabled("tables"), enabled("exclude")
	for i, name := range names {
		drive.Equal(t, "listed", fmt.Sprint(listed.Results[0].Tables[i]), fmt.Sprint(admin.SourceTable{Database: "public", Table: name, Rows: 5, Bytes: 8192}))
		drive.Equal(t, "the key of "+name, fmt.Sprint(hinted.Options("public", name).Key), "[COLUMN]")
		drive.Equal(t, "tables selects "+name, only.Selects("public", name), i == 0)
		drive.Equal(t, "exclude leaves "+name, but.Selects("public", name), i < len(names)-1)
	}
	drive.Equal(t, "a name acts on the terminal", strings.Contains(p.Run(0, "init", server.URL(p.Database), "--force").Stdout, "\x1b"), false)
}

func TestInitMongoDB(t *testing.T) {
	t.Parallel()
	p, server := drive.Bare(t), mongodb.Get(t)
	database := server.NewDatabase(t)
	server.Command(t, database, `{"insert": "orders", "documents": [{"_id": 1}, {"_id": 2}]}`)
	follow(t, p, p.Run(0, "init", server.URL(database)).Prints("_id", "1 table, with about 2 rows and 28 B"))
	p.Lake.Source = "mongodb"
	p.Lake.EqualMongoDB(t, server)
}

func TestInitSnowplow(t *testing.T) {
	t.Parallel()
	p := drive.Bare(t)
	url := "snowplow+file://" + p.Dir + "/archive"
	p.Run(1, "init", url).Says("list the archive")
	drive.Must(t, os.MkdirAll(filepath.Join(p.Dir, "archive/run=2024-04-01-00-00-00"), 0o755))
	p.Write("archive/run=2024-04-01-00-00-00/part-0", "no event\n")
	p.Write("archive/run=2024-04-01-00-00-00/_SUCCESS", "")
	follow(t, p, p.Run(0, "init", url).Prints("bad_events"))
	drive.Equal(t, "bad events", p.Lake.Ops(t, "snowplow_atomic__bad_events"), "c=1")
}
