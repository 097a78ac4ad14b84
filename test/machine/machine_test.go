// Package machine runs the snapshot state machine in moto, over the real function in the Lambda emulator.
package machine

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/internal/machine"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	mysql  = rig.SharedMySQL(rig.MySQLOptions{})
	states = rig.SharedStates()
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer states.Close()
	m.Run()
}

const parallel = 2

// stack has the source erp, with orders and customers, and any other sources over the same database.
type stack struct {
	*drive.Project
	t         *testing.T
	aws       *rig.States
	link      *drive.Link
	bucket    string
	machine   string
	functions map[string]*rig.Function
}

func newStack(t *testing.T, timeout time.Duration, orders int, sources ...string) *stack {
	t.Helper()
	s := &stack{Project: drive.New(t, mysql.Get(t)), t: t, aws: states.Get(t), functions: map[string]*rig.Function{}}
	s.bucket, s.link = s.aws.NewBucket(t), drive.NewLink(t, s.Server)
	s.CreateOrders(orders)
	s.Exec("CREATE TABLE customers (name VARCHAR(20) PRIMARY KEY)", "INSERT INTO customers VALUES ('a'), ('b')")
	var all []machine.Source
	for _, id := range sources {
		s.functions[id] = s.aws.StartFunction(t, parallel+1, rig.Build(t, "./functions/snapshot", "-tags", "lambda.norpc"), timeout,
			[]string{"FRESHET_CONFIG=s3://" + s.bucket + "/freshet.yaml", "FRESHET_SOURCE=" + id, "ERP_PASSWORD=" + rig.MySQLPassword})
		all = append(all, machine.Source{ID: id, Function: s.functions[id].ARN, Timeout: timeout, Parallel: parallel})
	}
	definition, err := machine.Definition(all)
	drive.Must(t, err)
	s.machine = s.aws.NewMachine(t, definition)
	return s
}

func (s *stack) config(chunkRows int, options ...string) string {
	return s.Config("s3://"+s.bucket+"/ods", s.link.Addr, append(options, fmt.Sprintf("snapshot: {parallel: %d, chunk_rows: %d}", parallel, chunkRows))...)
}

func (s *stack) upload(config string) {
	s.t.Helper()
	_, err := s.aws.S3().PutObject(s.t.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: new("freshet.yaml"), Body: strings.NewReader(config)})
	drive.Must(s.t, err)
}

func (s *stack) event(name string) string {
	s.t.Helper()
	payload, err := os.ReadFile("../../events/" + name)
	drive.Must(s.t, err)
	return strings.ReplaceAll(string(payload), "shop.", s.Database+".")
}

// execute wants a success, or a failure with each of the causes.
func (s *stack) execute(input string, causes ...string) rig.Outcome {
	s.t.Helper()
	outcome := s.aws.Execute(s.t, s.machine, input).Wait(s.t)
	if outcome.Succeeded() != (len(causes) == 0) {
		s.t.Fatalf("%s: got %+v", input, outcome)
	}
	drive.Contains(s.t, outcome.Cause, causes...)
	drive.NoPassword(s.t, outcome.Cause+outcome.Output)
	if outcome.Succeeded() && drive.Decode[machine.Round](s.t, outcome.Output).Events < outcome.Events {
		s.t.Errorf("the history has %d events, more than were counted in %s", outcome.Events, outcome.Output)
	}
	s.Lake.Dir = s.aws.Download(s.t, s.bucket, "ods")
	return outcome
}

func TestEachWayToStart(t *testing.T) {
	s := newStack(t, time.Minute, 1000, "erp")
	s.upload(s.config(200))
	s.execute(s.event("start-all.json"))
	s.WantOps("orders", "r=1000")
	drive.Equal(t, "invocations at once", s.functions["erp"].Peak(), parallel)

	s.execute(s.event("start-source.json"))
	s.WantOps("orders", "r=1000")
	s.execute(s.event("start-refill.json"))
	s.WantOps("orders", "r=1995")
	s.execute(s.event("start-tables.json"))
	s.WantOps("orders", "r=2995 t=1")
	s.WantOps("customers", "r=4 t=1")
	s.WantEqual()
	drive.Equal(t, "the error", s.execute(`{"were": "id > 5"}`, `unknown field "were"`).Error, "Freshet.SnapshotFailed")
}

func TestTheFunctionsOwnEvents(t *testing.T) {
	s := newStack(t, time.Minute, 10, "erp")
	s.upload(s.config(200))
	for _, step := range [][2]string{{"snapshot-plan.json", `"next":"read"`}, {"snapshot-read.json", `{"chunks":2}`}, {"snapshot-plan.json", `"next":"done"`}} {
		reply, err := s.functions["erp"].Invoke([]byte(s.event(step[0])))
		drive.Must(t, err)
		drive.Contains(t, string(reply), step[1])
	}
	reply, _ := s.functions["erp"].Invoke([]byte("{}"))
	drive.Contains(t, string(reply), "start the state machine")
}

func TestThrottlesTimeoutsAndLostRepliesAreRetried(t *testing.T) {
	s := newStack(t, time.Minute, 1000, "erp")
	s.upload(s.config(200, "mode: snapshot"))
	s.execute("{}")
	faults := map[bool][]rig.Fault{false: {rig.Throttle, rig.LoseReply, rig.TimeOut}, true: {rig.Throttle, rig.LoseReply, rig.TimeOut}}
	s.functions["erp"].Inject(func(payload []byte) (fault rig.Fault) {
		if reads := bytes.Contains(payload, []byte(`"span"`)); len(faults[reads]) > 0 {
			fault, faults[reads] = faults[reads][0], faults[reads][1:]
		}
		return fault
	})
	outcome := s.execute("{}")
	if len(outcome.TaskErrors) != 6 || !slices.Contains(outcome.TaskErrors, "Lambda.TooManyRequestsException") {
		t.Errorf("want six failed attempts, got %v", outcome.TaskErrors)
	}
	s.WantOps("orders", "r=2000 t=1")
	s.WantEqual()
}

func TestFailuresSpoilNoOtherTableOrSource(t *testing.T) {
	s := newStack(t, 15*time.Second, 1000, "crm", "erp")
	crm := "  crm: {url: 'mysql://nobody:nothing@" + s.link.Addr + "/" + s.Database + "'}\n"
	s.upload(strings.Replace(s.config(200, "table_options: {customers: {where: nothing > 0}}"), "  erp:\n", crm+"  erp:\n", 1))
	s.execute("{}", "source crm: ", "refused the login", "source erp: 1 of its tables failed", s.Table("customers")+": ", "correct the where")
	s.WantOps("orders", "r=1000")

	s.upload(s.config(200) + crm)
	s.execute(`{"source": "ERP"}`)
	s.WantOps("orders", "r=1000")
	s.WantEqual()

	s.functions["crm"].Inject(func([]byte) rig.Fault { return rig.TimeOut })
	drive.Equal(t, "calls that failed", len(s.execute(`{"source": "erp"}`).TaskErrors), 0)
	s.Exec("CREATE TABLE later AS SELECT * FROM customers")
	s.upload(strings.Replace(s.config(200), "  erp:\n", crm+"  erp:\n", 1))
	s.execute("{}", "source crm: its snapshot function does not answer")
	s.WantOps("later", "c=2")
}

// At this speed the orders take over 20 seconds, and an invocation reads for about 4.
func TestARangeOutlastsItsInvocation(t *testing.T) {
	s := newStack(t, 8*time.Second, 30000, "erp")
	s.upload(s.config(1000000))
	s.Env = append(s.Env, s.aws.Env()...)
	slowly := func() {
		s.link.Limit(1 << 30)
		s.Run(0, "capture", "-c", "s3://"+s.bucket+"/freshet.yaml")
		s.link.Limit(200 << 10)
	}
	slowly()
	s.execute("{}")
	s.WantOps("orders", "r=30000")
	s.WantEqual()

	s.Exec("CREATE TABLE keyless AS SELECT * FROM orders")
	slowly()
	s.execute(`{"tables": ["keyless", "customers"]}`, "1 of its tables failed", "keyless: ", "run freshet snapshot erp")
	s.WantOps("customers", "r=4 t=1")
}
