package engine

import (
	"cmp"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target/flink"
)

// Statement implements change.Sink.
func (p *pass) Statement(s change.Statement) error {
	clear(p.intakes)
	account := accountOf(s)
	if s.Anything != "" {
		for _, t := range p.o.Tables {
			if t.Capturing() {
				t.Fail(s.Anything + ": " + account)
			}
		}
	}
	actions := map[change.Name]table.Action{}
	for _, effect := range s.Effects {
		if p.o.TakingOver {
			p.meetUndefined(effect, account)
		}
		if p.o.Table(effect.Name) == nil && effect.Outcome != change.Created && effect.Outcome != change.Replaced {
			continue
		}
		t := p.o.Notice(effect.Name)
		event := table.Event{Effect: effect, Time: time.UnixMicro(s.Stamp.Time).UTC(), Account: account}
		event.Schema, event.Undefined = p.log.Schema(effect.Name)
		if effect.Outcome == change.Replaced {
			p.guardMasks(t, event, s)
		}
		if effect.Outcome == change.Created || effect.Outcome == change.Replaced {
			p.turnAway(t)
		}
		action, reset := t.Apply(event, p.rules(t))
		if actions[effect.Name] = action; action != table.Passed {
			p.logger.Info("followed a statement", "table", t.String(), "action", action, "position", string(s.Stamp.Position))
		}
		if reset {
			s.Stamp.Seq = p.NextSeq()
			if err := p.reset(t, s.Stamp); err != nil {
				return err
			}
		}
	}
	for _, subject := range s.Subjects {
		if err := p.recordDDL(s, subject, cmp.Or(actions[subject], table.Passed)); err != nil {
			return err
		}
	}
	return nil
}

// guardMasks stops a table that a rename may have taken out from under its masks.
func (p *pass) guardMasks(t *table.Table, event table.Event, s change.Statement) {
	for _, other := range s.Subjects {
		for _, column := range table.RulesFor(p.Config, other).Hidden() {
			if exposure := (table.Exposure{From: other, Column: column}); exposure.Holds(p.Config, t.Name, event.Schema) {
				t.Exposed = append(t.Exposed, exposure)
				t.Fail(exposure.String() + ": " + event.Account)
			}
		}
	}
}

func accountOf(s change.Statement) string {
	const most = 300
	text := strings.Join(strings.Fields(s.Text), " ")
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	if text == "" {
		return "see the log at " + string(s.Stamp.Position)
	}
	return text + " (at " + string(s.Stamp.Position) + ")"
}

// recordDDL adds a row to a database's DDL table.
func (p *pass) recordDDL(s change.Statement, subject change.Name, action table.Action) error {
	t := p.o.Statements(subject.Database)
	if t.Last() == nil {
		text := change.Type{Kind: change.String}
		schema := change.Schema{Fields: []change.Field{{Name: "statement", Type: text, Long: true}, {Name: "table_name", Type: text}, {Name: "action", Type: text}}}
		if p.Config.URL.Scheme == config.MySQL && len(flinkTargets(p.targets, p.Config.ID)) > 0 {
			schema.Fields = append(schema.Fields, change.Field{Name: flink.EndColumn, Type: text})
		}
		rules := table.Rules{Mode: config.ModeCDC}
		rules.Name = table.Sanitize(t.Table)
		if err := t.Adopt(schema, rules, time.Now().UTC()); err != nil {
			return err
		}
	}
	intake := p.intake(t, true)
	rows := intake.Rows()
	for i, value := range []string{s.Text, subject.Table, string(action), s.End}[:len(rows.Columns)] {
		if value == "" {
			rows.Columns[i].AddNull()
		} else {
			rows.Columns[i].AddBytes([]byte(value))
		}
	}
	s.Stamp.Seq = p.NextSeq()
	rows.End(change.Insert, s.Stamp)
	return intake.Filled()
}
