package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/machine"
	"github.com/freshet-cdc/freshet/pkg/capture"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
	"github.com/freshet-cdc/freshet/pkg/snapshot"
)

// execution plays the state machine's part by hand, so that a test can step in between its states.
type execution struct {
	machine.Round
	t       *testing.T
	shop    *shop
	signals string
	timeout time.Duration
	// crash, if it names an error for a span, stands for a function that died of it.
	crash func(machine.Span) string
}

func (s *shop) execute(t *testing.T, name, input string) *execution {
	return &execution{Round: machine.Round{Execution: name, Input: json.RawMessage(input)}, t: t, shop: s, timeout: 15 * time.Minute,
		signals: filepath.Join(t.TempDir(), "signals")}
}

func step[Payload, Reply any](e *execution, payload Payload, reply *Reply) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), e.timeout)
	defer cancel()
	text, _ := json.Marshal(payload)
	text, _, err := snapshot.Step(ctx, public.Of(e.shop.config), snapshot.StepOptions{Signals: e.signals}, text)
	if *reply = *new(Reply); err != nil || json.Unmarshal(text, reply) != nil {
		e.t.Fatalf("got %s, %v", text, err)
	}
}

func (e *execution) plan(want machine.Next) *execution {
	e.t.Helper()
	if step(e, e.Round, &e.Round); want != "" && e.Next != want {
		e.t.Fatalf("want %s, got %+v", want, e.Round)
	}
	return e
}

func (e *execution) read() {
	e.t.Helper()
	e.Results = make([]machine.Result, len(e.Spans))
	for i, span := range e.Spans {
		if e.crash != nil {
			e.Results[i].Error = e.crash(span)
		}
		if e.Results[i].Error == "" {
			step(e, machine.Task{Execution: e.Execution, Source: e.Source, Span: &span}, &e.Results[i])
		}
	}
}

// run ends as wanted, with each of the texts in the cause.
func (e *execution) run(want machine.Next, causes ...string) {
	e.t.Helper()
	for n := 0; e.Next != machine.Done && e.Next != machine.Failed && n < 50; n++ {
		if e.Next == machine.Read {
			e.read()
		}
		e.plan("")
	}
	for _, cause := range causes {
		if !strings.Contains(e.Cause, cause) {
			e.t.Errorf("want %q in the cause %q", cause, e.Cause)
		}
	}
	if e.Next != want {
		e.t.Fatalf("want %s, got %+v", want, e.Round)
	}
}

// signalled reports whether an object came and went since the last call, which leaves its directory behind.
func signalled(t *testing.T, signals string) bool {
	t.Helper()
	_, err := os.Stat(signals)
	if err := os.RemoveAll(signals); err != nil {
		t.Fatal(err)
	}
	return err == nil
}

func threeTables(t *testing.T, settings string) *shop {
	t.Helper()
	var statements []string
	for _, name := range []string{"a", "b", "c"} {
		statements = append(statements, "CREATE TABLE "+name+" (id INT PRIMARY KEY AUTO_INCREMENT)", "INSERT INTO "+name+" VALUES ()"+strings.Repeat(", ()", 9))
	}
	return newShop(t, mysql.Get(t), settings, statements...)
}

func (s *shop) wantOps(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, name := range []string{"a", "b", "c"} {
		if _, err := os.Stat(filepath.Join(s.Dir, s.directory(name))); err == nil {
			got = append(got, name+": "+s.Ops(t, s.directory(name)))
		}
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("the lake has %q, want %q", got, want)
	}
}

func TestATableThatKillsItsFunctionSpoilsNoOther(t *testing.T) {
	s := threeTables(t, "snapshot: {parallel: 1}")
	e := s.execute(t, "one", "{}").plan(machine.Read)
	poisoned := e.Spans[1].From.Seq
	e.crash = func(span machine.Span) string {
		if span.From.Seq <= poisoned && poisoned <= span.Through.Seq {
			return "Runtime.OutOfMemory"
		}
		return ""
	}
	e.run(machine.Failed, "1 of its tables", s.database+".b: ", "Runtime.OutOfMemory")
	s.wantOps(t, "a: r=10, c: r=10")
	s.execute(t, "two", "{}").run(machine.Done)
	s.wantOps(t, "a: r=10, b: r=10, c: r=10")
}

func TestThrottlingFailsTheSourceAndNoTable(t *testing.T) {
	s := threeTables(t, "")
	e := s.execute(t, "one", "{}")
	e.crash = func(machine.Span) string { return "Lambda.TooManyRequestsException" }
	if e.run(machine.Failed, "concurrency"); strings.Contains(e.Cause, "tables") {
		t.Error(e.Cause)
	}
}

func TestAReplicaThatIsDownFailsTheSource(t *testing.T) {
	s := threeTables(t, "")
	e := s.execute(t, "one", "{}").plan(machine.Read)
	s.configure(t, "snapshot: {url: 'mysql://nobody:nothing@"+s.server.Addr()+"'}")
	e.run(machine.Failed, "refused the login")
}

func TestOneRunAtATimeReadsTheTables(t *testing.T) {
	s := threeTables(t, "")
	first := s.execute(t, "first", "{}").plan(machine.Read)
	s.execute(t, "asked for", `{"automatic": true}`).plan(machine.Done)
	second := s.execute(t, "second", `{"tables": ["a"], "where": "id > 7"}`).plan(machine.Wait)

	waiting := errors.New("it waited")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 3*time.Second, waiting)
	defer cancel()
	if _, err := pipeline.Sync(ctx, public.Of(s.config), job.Options{}); !errors.Is(err, waiting) {
		t.Errorf("the CLI got %v", err)
	}
	s.wantOps(t, "")
	first.run(machine.Done)
	second.run(machine.Done)
	s.wantOps(t, "a: r=13, b: r=10, c: r=10")
}

func (s *shop) changeTurn(t *testing.T, change func(*lake.Turn)) {
	t.Helper()
	objects, err := store.Open(t.Context(), s.Dir)
	if err == nil {
		_, err = lake.New(objects, "erp").ChangeTurn(t.Context(), func(turn *lake.Turn) error { change(turn); return nil })
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnExecutionThatLostItsTurnReadsNothing(t *testing.T) {
	s := threeTables(t, "")
	slow := s.execute(t, "slow", "{}").plan(machine.Read)
	s.changeTurn(t, func(turn *lake.Turn) { turn.Expires = time.Now() })
	next := s.execute(t, "next", "{}").plan(machine.Read)
	if slow.read(); slow.Results[0] != (machine.Result{Error: machine.Blameless}) {
		t.Errorf("got %+v", slow.Results)
	}
	slow.plan(machine.Wait)
	next.run(machine.Done)
	slow.run(machine.Done)
	s.wantOps(t, "a: r=10, b: r=10, c: r=10")
}

func TestAFullHistoryHandsOver(t *testing.T) {
	s := threeTables(t, "mode: cdc")
	e := s.execute(t, "one", `{"tables": ["a", "b"]}`)
	e.Events = 20000
	if e.run(machine.Done); !e.HandedOver || !signalled(t, e.signals) {
		t.Errorf("got %+v and no signal", e.Round)
	}
	s.execute(t, "two", `{"source": "erp", "automatic": true}`).run(machine.Done)
	s.wantOps(t, "a: r=10, b: r=10")
}

func TestAnExecutionThatReadNothingHasNoSuccessor(t *testing.T) {
	e := threeTables(t, "").execute(t, "one", "{}").plan(machine.Read)
	e.Events, e.crash = 20000, func(machine.Span) string { return "Runtime.OutOfMemory" }
	if e.run(machine.Failed, "has read nothing"); signalled(t, e.signals) {
		t.Error("it asked for one")
	}
}

func TestATableThatHaltsOnTheWayFailsTheExecution(t *testing.T) {
	s := threeTables(t, "")
	e := s.execute(t, "one", "{}").plan(machine.Read)
	s.session.Exec(t, "ALTER TABLE a ADD x INT")
	e.run(machine.Failed, "1 of its tables", ".a: it is halted")
	s.execute(t, "two", `{"tables": ["b"]}`).run(machine.Done)
}

func TestARefillThatAnotherGaveUpFailsItsOwnExecution(t *testing.T) {
	s := threeTables(t, "")
	first := s.execute(t, "first", `{"automatic": true}`).plan(machine.Read)
	second := s.execute(t, "second", `{"tables": ["a"], "where": "id = (SELECT b.id FROM `+s.database+`.b WHERE b.id >= a.id)"}`).plan(machine.Wait)
	first.run(machine.Failed, "more than 1 row")
	second.run(machine.Failed, "more than 1 row")
}

func TestATableThatIsRebuiltInEveryRoundIsGivenUp(t *testing.T) {
	s := threeTables(t, "on_ddl: evolve")
	e := s.execute(t, "one", "{}")
	e.crash = func(machine.Span) string {
		s.session.Exec(t, "CREATE TABLE n LIKE a", "INSERT INTO n SELECT * FROM a", "RENAME TABLE a TO o, n TO a", "DROP TABLE o")
		return ""
	}
	e.run(machine.Failed, "1 of its tables", "keeps changing")
}

func TestACappedReadFitsItsChunksToTheTimeout(t *testing.T) {
	s := newShop(t, mysql.Get(t), "snapshot: {max_rows_per_second: 100}", "CREATE TABLE a (id INT PRIMARY KEY AUTO_INCREMENT)",
		"INSERT INTO a VALUES ()"+strings.Repeat(", ()", 699))
	e := s.execute(t, "one", "{}").plan(machine.Read)
	e.timeout = 5 * time.Second
	e.run(machine.Done)
	s.wantOps(t, "a: r=700")
}

func TestAReadThatIsGivenUpEndsOnTheServer(t *testing.T) {
	s := threeTables(t, "")
	s.sync(t)
	e := s.execute(t, "one", `{"tables": ["a"], "where": "BENCHMARK(2000000000, MD5(id)) = 1"}`).plan(machine.Read)
	e.timeout = 4 * time.Second
	e.read()
	e.timeout = time.Minute
	e.run(machine.Failed, "longer than an invocation")
	for tries := 0; len(s.session.Query(t, "SELECT 1 FROM information_schema.processlist WHERE info LIKE '%BENCHMARK%' AND id <> CONNECTION_ID()")) > 0; tries++ {
		if time.Sleep(100 * time.Millisecond); tries == 300 {
			t.Fatal("the SELECT still runs")
		}
	}
}

func TestBadInputFailsTheExecutionAndReadsNothing(t *testing.T) {
	s := threeTables(t, "")
	s.sync(t)
	for input, cause := range map[string]string{
		`{"table": "a"}`:                            `unknown field "table"`,
		`{"tables": [], "where": "id > 5"}`:         `"tables" is empty`,
		`{"tables": ["a"], "where": " "}`:           `"where" is empty`,
		`[]`:                                        "not understood",
		`{"source": "crm"}`:                         "use one of: erp",
		`{"tables": ["a", "nowhere"]}`:              `no table "nowhere"`,
		`{"tables": ["a"], "where": "nothing > 1"}`: "refuses the condition",
	} {
		s.execute(t, "bad", input).plan(machine.Failed).run(machine.Failed, cause)
	}
	s.session.Exec(t, "ALTER TABLE a ADD x INT")
	s.execute(t, "halted", `{"tables": ["a"]}`).run(machine.Failed, "resume it first")
	s.execute(t, "console", `{"Comment": "Insert your JSON here"}`).run(machine.Done)
	s.wantOps(t, "a: r=10, b: r=10, c: r=10")
}

func TestCaptureAsksUntilSnapshotsMove(t *testing.T) {
	s := threeTables(t, "snapshot: {start: manual}")
	signals := filepath.Join(t.TempDir(), "signals")
	tick := func(what string, asks, stalled bool) {
		t.Helper()
		reports, err := capture.Run(t.Context(), public.Of(s.config), capture.Options{Signals: signals})
		if err != nil || signalled(t, signals) != asks || reports[0].SnapshotStalled != stalled {
			t.Fatalf("%s: want an ask %v and stalled %v, got %+v, %v", what, asks, stalled, reports, err)
		}
	}
	pass := func(d time.Duration) {
		s.changeTurn(t, func(turn *lake.Turn) { turn.Asks.Last = turn.Asks.Last.Add(-d) })
	}
	tick("manual", false, false)
	s.configure(t, "")
	tick("first", true, false)
	tick("soon after", false, false)
	pass(11 * time.Minute)
	tick("nothing came of it", true, true)
	pass(11 * time.Minute)
	tick("the pause has doubled", false, true)

	e := s.execute(t, "one", `{"automatic": true}`).plan(machine.Read)
	pass(time.Hour)
	tick("under way", false, true)
	e.Spans = e.Spans[:1]
	e.read()
	tick("moving", false, false)
	e.run(machine.Done)
	tick("done", false, false)
}
