package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	reports "github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// result has what matters here of any command's.
type result struct {
	Stopped []reports.Stop
	Lost    []string
}

// judge says what is wrong with the way a process ended. No fault may cost a table its
// place in the log, or leave anything to repair, since that would hide a lost change.
func (s *site) judge(p *process) string {
	var printed drive.Document[result]
	if err := json.Unmarshal([]byte(p.stdout.String()), &printed); err != nil || printed.ExitCode != p.cmd.ProcessState.ExitCode() {
		return fmt.Sprint("crashed, with ", p.cmd.ProcessState)
	}
	halted := false
	for _, r := range printed.Results {
		for _, stop := range r.Stopped {
			if halted = true; stop.State != "halted" || stop.Table != s.db.schema()+"."+guarded {
				return "stopped a table"
			}
		}
		if len(r.Lost) > 0 {
			return "found files missing"
		}
	}
	if p.job == verifyJob {
		for _, v := range drive.Decode[drive.Document[reports.Verification]](s.t, p.stdout.String()).Results {
			if i := slices.IndexFunc(v.Tables, s.unexplained); i >= 0 {
				return "found a difference in " + v.Tables[i].Table
			}
		}
	}
	if p.job == eraseJob && slices.Contains(p.args, strconv.Itoa(s.erasing)) && (printed.ExitCode == 0 || strings.Contains(printed.Error, "no row of")) {
		s.erased, s.erasing = append(s.erased, s.erasing), 0
		return ""
	}
	switch {
	case p.unleased && strings.Contains(printed.Error, "times over"):
		return ""
	case printed.ExitCode == 0, printed.ExitCode == 3 && halted, printed.ExitCode == 1 && p.hurt, rightlyRefused(printed.Error):
		return ""
	}
	return "failed"
}

// unexplained reports whether verify found more than the rows that were erased while the source had them.
func (s *site) unexplained(c reports.Check) bool {
	return c.Found() > c.Missing.Count || slices.ContainsFunc(c.Missing.Samples, func(key map[string]*string) bool {
		id, _ := strconv.Atoi(*key[s.db.key()]) // Zero is no such row.
		return !strings.HasSuffix(c.Table, scratch) || id <= keys
	})
}

// rightlyRefused reports whether a command failed for a reason that DDL, or another command, gives it in any case.
func rightlyRefused(message string) bool {
	return slices.ContainsFunc([]string{"let freshet sync finish it", "no row of", "is retired"}, func(reason string) bool {
		return strings.Contains(message, reason)
	})
}
