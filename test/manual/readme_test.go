package manual

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// The README's blocks run in order in one directory, with only the server, the database and the password swapped.
func TestTheReadmesCommands(t *testing.T) {
	t.Parallel()
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(3)
	duckdb, err := rig.ToolDuckDB.Install()
	drive.Must(t, err)
	p.Env[0] += string(os.PathListSeparator) + duckdb
	ours := strings.NewReplacer("127.0.0.1:3306", p.Server.Addr(), "shop", p.Database, "password", rig.MySQLPassword)

	var answers []string
	for _, block := range regexp.MustCompile("(?s)```(sh|sql)\n(.*?)\n```").FindAllStringSubmatch(read(t, "README.md"), -1) {
		if block[1] == "sql" {
			p.Exec(block[2], "UPDATE orders SET coupon = 'SPRING' WHERE id = 2")
			continue
		}
		for line := range strings.SplitSeq(block[2], "\n") {
			command, comment, _ := strings.Cut(line, "#")
			command = ours.Replace(strings.TrimSpace(command))
			code := 0
			if said := regexp.MustCompile(`exits (\d)`).FindStringSubmatch(comment); said != nil {
				code, _ = strconv.Atoi(said[1])
			}
			switch program, rest, _ := strings.Cut(command, " "); {
			case command == "go install github.com/freshet-cdc/freshet/cmd/freshet@latest", command == "cdk deploy":
				// These take a published release and an account, which test/install and test/deploy stand in for.
			case command == "freshet init --cdk":
				p.Write("freshet.yaml", read(t, "examples/freshet.yaml"))
				p.Shell(code, command+" --release v1.0.0")
				drive.Contains(t, p.Read("go.mod"), "v1.0.0")
			case program == "export":
				p.Env = append(p.Env, rest)
			case program == "duckdb":
				answers = append(answers, p.Shell(code, command).Stdout)
			default:
				p.Shell(code, command)
			}
		}
	}
	if len(answers) != 2 {
		t.Fatalf("the README has %d queries, want one before and one after the schema change", len(answers))
	}
	drive.Contains(t, answers[0], "0.75")
	drive.Contains(t, answers[1], "SPRING")
}

func TestTheMakeTargetsThatAreShownExist(t *testing.T) {
	tried := map[string]bool{}
	for _, page := range []string{"README.md", "CONTRIBUTING.md", "docs/testing.md", "docs/performance.md", "docs/install.md"} {
		for _, found := range regexp.MustCompile("(?m)(?:`|^)make ([a-z-]+)").FindAllStringSubmatch(read(t, page), -1) {
			if tried[found[1]] {
				continue
			}
			tried[found[1]] = true
			if out, err := exec.Command("make", "-n", "-C", root, found[1]).CombinedOutput(); err != nil {
				t.Errorf("%s: %s", page, out)
			}
		}
	}
}
